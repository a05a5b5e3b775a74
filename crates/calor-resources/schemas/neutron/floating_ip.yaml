name: OS::Neutron::FloatingIP
description: An external address that can be pointed at a port
properties:
  floating_network_id:
    description: The old name of `floating_network`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.network
  floating_network:
    description: The name or id of the external network to take the address from
    type: string
    required: true
    formerly: [floating_network_id]
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
  floating_subnet:
    description: The name or id of the subnet to take the address from
    type: string
    resolve: neutron.subnet
    constraints:
      - custom_constraint: neutron.subnet
  value_specs:
    description: Further fields for the request, passed on as they are
    type: map
    default: {}
  port_id:
    description: The port that it points at
    type: string
    resolve: neutron.port
    update_allowed: true
    constraints:
      - custom_constraint: neutron.port
  fixed_ip_address:
    description: Which of the port's addresses it points at
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: ip_addr
  floating_ip_address:
    description: The external address
    type: string
    constraints:
      - custom_constraint: ip_addr
  dns_name:
    description: Its host name in DNS
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: rel_dns_name
  dns_domain:
    description: The DNS domain that names are published in
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: dns_domain
attributes:
  router_id:
    description: The router that translates it
    type: string
  tenant_id:
    description: The project that owns it
    type: string
  floating_network_id:
    description: The id of the external network
    type: string
  fixed_ip_address:
    description: Which of the port's addresses it points at
    type: string
    volatile: true
  floating_ip_address:
    description: The external address
    type: string
  port_id:
    description: The port that it points at
    type: string
    volatile: true
