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
    type: string
    required: true
    formerly: [floating_network_id]
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
  floating_subnet:
    type: string
    resolve: neutron.subnet
    constraints:
      - custom_constraint: neutron.subnet
  value_specs: {type: map, default: {}}
  port_id:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: neutron.port
  fixed_ip_address:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: ip_addr
  floating_ip_address:
    type: string
    constraints:
      - custom_constraint: ip_addr
  dns_name:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: rel_dns_name
  dns_domain:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: dns_domain
attributes:
  router_id: {type: string}
  tenant_id: {type: string}
  floating_network_id: {type: string}
  fixed_ip_address: {type: string, volatile: true}
  floating_ip_address: {type: string}
  port_id: {type: string, volatile: true}
