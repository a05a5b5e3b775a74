name: OS::Octavia::LoadBalancer
description: A virtual address that spreads traffic over servers
properties:
  description: {type: string, default: '', update_allowed: true}
  name: {type: string, update_allowed: true}
  provider: {type: string}
  vip_address:
    type: string
    constraints:
      - custom_constraint: ip_addr
  vip_subnet:
    type: string
    required: true
    resolve: neutron.subnet
    constraints:
      - custom_constraint: neutron.subnet
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  tenant_id:
    type: string
    constraints:
      - custom_constraint: keystone.project
  flavor:
    type: string
    resolve: octavia.flavor
    constraints:
      - custom_constraint: octavia.flavor
  availability_zone:
    type: string
    constraints:
      - custom_constraint: octavia.availabilityzone
attributes:
  vip_address: {type: string}
  vip_port_id: {type: string}
  vip_subnet_id: {type: string}
  pools: {type: list, volatile: true}
  flavor_id: {type: string}
