heat_template_version: 2021-04-16

description: A server with calor's agent, Puppet and its own hiera data.

parameters:
  name: {type: string}
  image: {type: string}
  flavor: {type: string}
  network: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}

  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: port}
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_file: install-agent.sh}

  puppet_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      config: |
        #!/bin/sh -e
        if ! command -v puppet; then
            apt-get update
            DEBIAN_FRONTEND=noninteractive apt-get install -y puppet
        fi

  puppet:
    type: OS::Heat::SoftwareDeployment
    properties:
      name: setup1-puppet
      config: {get_resource: puppet_config}
      server: {get_resource: server}

  hiera_config:
    type: OS::Heat::StructuredConfig
    properties:
      group: hiera
      config:
        # The first level holds the inputs of the step that is running.
        hierarchy: ["heat_config_%{facts.deploy_config_name}", node]
        datafiles:
          node:
            node_name: {get_param: name}

  hiera:
    type: OS::Heat::StructuredDeployment
    depends_on: puppet
    properties:
      name: setup2-hiera
      config: {get_resource: hiera_config}
      server: {get_resource: server}

outputs:
  server:
    value: {get_resource: server}
  member:
    value:
      name: {get_param: name}
      address: {get_attr: [port, fixed_ips, 0, ip_address]}
