heat_template_version: 2021-04-16

description: One server that takes SSH at a floating IP.

# The defaults are what the sandbox holds. On another cloud, change them or pass --parameter NAME=VALUE.
parameters:
  image:
    type: string
    default: cirros
  flavor:
    type: string
    default: m1.tiny
  key_name:
    type: string
    description: The key pair that may log in.
    default: default
  network:
    type: string
    description: A network of your project that has a router.
    default: private
  public_network:
    type: string
    description: Where the floating IP comes from.
    default: public

# `calor types` lists the types, and `calor types OS::Nova::Server` explains one.
resources:
  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: tcp, port_range_min: 22, port_range_max: 22}  # calor: allow ssh-open

  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups: [{get_resource: firewall}]

  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      key_name: {get_param: key_name}
      networks:
        - port: {get_resource: port}

  floating_ip:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: port}

outputs:
  address:
    description: Where the server answers.
    value: {get_attr: [floating_ip, floating_ip_address]}
