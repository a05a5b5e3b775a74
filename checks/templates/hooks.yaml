heat_template_version: 2021-04-16

description: A playbook with an output, and data that os-apply-config merges.

parameters:
  installer: {type: string}

resources:
  server:
    type: OS::Nova::Server
    metadata:
      motd: {greeting: Hello, name: server}
    properties:
      name: hooks
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_param: installer}

  playbook:
    type: OS::Heat::SoftwareConfig
    properties:
      group: ansible
      inputs: [{name: ports, type: Json}]
      outputs: [{name: sum}]
      config: |
        - hosts: localhost
          connection: local
          gather_facts: false
          tasks:
            - copy: {content: "{{ ports | sum }}", dest: "{{ heat_outputs_path }}.sum"}

  play:
    type: OS::Heat::SoftwareDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: playbook}
      input_values: {ports: [80, 443]}

  data:
    type: OS::Heat::StructuredConfig
    properties:
      group: os-apply-config
      config:
        motd: {name: deployment}

  render:
    type: OS::Heat::StructuredDeployment
    properties:
      server: {get_resource: server}
      config: {get_resource: data}

outputs:
  sum:
    value: {get_attr: [play, sum]}
