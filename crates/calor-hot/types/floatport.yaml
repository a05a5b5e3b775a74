heat_template_version: 2021-04-16

description: A port with a floating IP

parameters:
  internal_net:
    description: The port's network, which a router must join to `public_net`
    type: string
  public_net:
    description: The network that the floating IP comes from
    type: string
  security_groups:
    description: The port's groups. With none, no traffic passes
    type: comma_delimited_list
    default: []

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: internal_net}
      security_groups: {get_param: security_groups}

  floating_ip:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_net}
      port_id: {get_resource: port}

outputs:
  port:
    description: The port's id
    value: {get_resource: port}
  floating_ip_address:
    description: The address on `public_net`
    value: {get_attr: [floating_ip, floating_ip_address]}
