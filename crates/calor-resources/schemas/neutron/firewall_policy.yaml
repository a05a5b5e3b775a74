name: OS::Neutron::FirewallPolicy
description: An ordered list of firewall rules
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  shared: {type: boolean, default: false, update_allowed: true}
  audited: {type: boolean, default: false, update_allowed: true}
  firewall_rules: {type: list, update_allowed: true}
attributes:
  name: {type: string}
  description: {type: string}
  firewall_rules: {type: list}
  shared: {type: string}
  audited: {type: string}
  tenant_id: {type: string}
