heat_template_version: 2021-04-16

description: A web server with a floating IP, and behind it a store that only the web server can reach.

parameters:
  image: {type: string, default: debian-12}
  flavor: {type: string, default: m1.tiny}
  external_network: {type: string, default: public}
  open:
    type: boolean
    default: true
    description: Whether the world may reach the web server.

conditions:
  is_open: {get_param: open}

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 10.20.0.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info: {network: {get_param: external_network}}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  web_group:
    type: OS::Neutron::SecurityGroup

  http:
    type: OS::Neutron::SecurityGroupRule
    condition: is_open
    properties:
      security_group: {get_resource: web_group}
      protocol: tcp
      port_range_min: 80
      port_range_max: 80

  store_group:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - protocol: tcp
          port_range_min: 7000
          port_range_max: 7000
          remote_mode: remote_group_id
          remote_group_id: {get_resource: web_group}

  store:
    type: tier.yaml
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      subnet: {get_resource: subnet}
      network: {get_resource: network}
      group: {get_resource: store_group}
      program: {get_file: store.py}
      number: 7000

  web:
    type: tier.yaml
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      subnet: {get_resource: subnet}
      network: {get_resource: network}
      group: {get_resource: web_group}
      program: {get_file: web.py}
      number: 80
      upstream: {get_attr: [store, address]}

  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: external_network}
      port_id: {get_attr: [web, port]}

outputs:
  url:
    value: {list_join: ['', ['http://', {get_attr: [address, floating_ip_address]}]]}
