name: OS::Neutron::Firewall
description: Applies a firewall policy to routers
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  firewall_policy_id: {type: string, required: true, update_allowed: true}
  value_specs: {type: map, default: {}, update_allowed: true}
  shared: {type: boolean, support: unsupported, update_allowed: true}
attributes:
  name: {type: string}
  description: {type: string}
  admin_state_up: {type: string}
  firewall_policy_id: {type: string}
  shared: {type: string, support: unsupported}
  status: {type: string}
  tenant_id: {type: string}
