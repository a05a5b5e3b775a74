heat_template_version: 2021-04-16

description: >
  A virtual bare-metal rack: blank servers on a provisioning network, and a BMC
  server that answers IPMI for each of them.

parameters:
  count:
    type: number
    description: How many nodes the rack holds.
    default: 2
    constraints:
      - range: {min: 1, max: 70}
  node_image:
    type: string
    description: What the nodes' disks start with.
    default: cirros
    constraints:
      - custom_constraint: glance.image
  pxe_image:
    type: string
    description: An iPXE image, from which a node boots when it is set to PXE.
    default: ""
  bmc_image:
    type: string
    description: A Debian cloud image.
    default: cirros
    constraints:
      - custom_constraint: glance.image
  flavor:
    type: string
    default: m1.small
    constraints:
      - custom_constraint: nova.flavor
  network:
    type: string
    description: Where the BMC answers. It must reach calor, the cloud's APIs and Debian's packages from there.
    default: private
    constraints:
      - custom_constraint: neutron.network
  operators:
    type: string
    description: The addresses that may use IPMI.
    default: 10.0.0.0/8
    constraints:
      - custom_constraint: net_cidr
  cloud:
    type: json
    description: How the BMC logs in to the cloud, as one entry of clouds.yaml.
    hidden: true

resources:
  # The rack's user brings DHCP and PXE, which port security would block.
  provisioning:
    type: OS::Neutron::Net
    properties:
      port_security_enabled: false

  provisioning_subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: provisioning}
      cidr: 192.168.24.0/24
      enable_dhcp: false

  nodes:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: node.yaml
        properties:
          name: {list_join: ["-", [{get_param: OS::stack_name}, node, "%index%"]]}
          image: {get_param: node_image}
          flavor: {get_param: flavor}
          network: {get_resource: provisioning}

  password:
    type: OS::Heat::RandomString
    properties:
      length: 16

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: udp, port_range_min: 6230, port_range_max: 6299, remote_ip_prefix: {get_param: operators}}

  bmc_port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups: [{get_resource: firewall}]

  bmc_config:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        packages: [python3-openstacksdk, python3-pyghmi]
        write_files:
          - path: /usr/local/bin/rack-bmc
            permissions: "0755"
            content: {get_file: bmc.py}
          - path: /etc/systemd/system/rack-bmc.service
            content: {get_file: rack-bmc.service}
          - path: /etc/rack-bmc.json
            permissions: "0600"
            # A map is spliced in as JSON, so no value can break out of it.
            content:
              str_replace:
                template: SETTINGS
                params:
                  SETTINGS:
                    cloud: {get_param: cloud}
                    servers: {get_attr: [nodes, server]}
                    pxe_image: {get_param: pxe_image}
                    address: "::"
                    first_port: 6230
                    users: {admin: {get_attr: [password, value]}}
        runcmd:
          - str_replace:
              template: |
                if systemctl enable --now rack-bmc.service; then
                    SIGNAL --data-binary '{"status": "SUCCESS"}'
                else
                    SIGNAL --data-binary '{"status": "FAILURE", "reason": "rack-bmc.service did not start"}'
                fi
              params:
                SIGNAL: {get_attr: [bmc_handle, curl_cli]}

  bmc:
    type: OS::Nova::Server
    properties:
      name: {list_join: ["-", [{get_param: OS::stack_name}, bmc]]}
      image: {get_param: bmc_image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: bmc_port}
      user_data_format: RAW
      user_data: {get_resource: bmc_config}

  bmc_handle:
    type: OS::Heat::WaitConditionHandle

  bmc_ready:
    type: OS::Heat::WaitCondition
    depends_on: bmc
    properties:
      handle: {get_resource: bmc_handle}
      timeout: 900

outputs:
  bmc_address:
    description: Node N answers here, on UDP port 6230 + N.
    value: {get_attr: [bmc_port, fixed_ips, 0, ip_address]}
  password:
    description: The password of the IPMI user admin.
    value: {get_attr: [password, value]}
  macs:
    description: The nodes' addresses on the provisioning network.
    value: {get_attr: [nodes, mac]}
