heat_template_version: 2021-04-16

description: A network on a router, with a server at 10.30.N.10 and fd00:N::10.

parameters:
  router: {type: string}
  group: {type: string}
  number: {type: string}

resources:
  network:
    type: OS::Neutron::Net

  four:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: {list_join: ["", ["10.30.", {get_param: number}, ".0/24"]]}

  six:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      ip_version: 6
      cidr: {list_join: ["", ["fd00:", {get_param: number}, "::/64"]]}
      gateway_ip: {list_join: ["", ["fd00:", {get_param: number}, "::1"]]}

  link_four:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_param: router}, subnet: {get_resource: four}}

  link_six:
    type: OS::Neutron::RouterInterface
    properties: {router: {get_param: router}, subnet: {get_resource: six}}

  port:
    type: OS::Neutron::Port
    properties:
      network: {get_resource: network}
      security_groups: [{get_param: group}]
      fixed_ips:
        - {subnet: {get_resource: four}, ip_address: {list_join: ["", ["10.30.", {get_param: number}, ".10"]]}}
        - {subnet: {get_resource: six}, ip_address: {list_join: ["", ["fd00:", {get_param: number}, "::10"]]}}

  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{port: {get_resource: port}}]

outputs:
  port: {value: {get_resource: port}}
