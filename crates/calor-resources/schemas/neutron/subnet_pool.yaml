name: OS::Neutron::SubnetPool
description: Prefixes that subnets are cut from
properties:
  name: {type: string, update_allowed: true}
  prefixes:
    type: list
    required: true
    update_allowed: true
    constraints:
      - length: {min: 1}
    items:
      type: string
      constraints:
        - custom_constraint: net_cidr
  address_scope:
    type: string
    resolve: neutron.address_scope
    update_allowed: true
    constraints:
      - custom_constraint: neutron.address_scope
  default_quota:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
  default_prefixlen:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
  min_prefixlen:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
  max_prefixlen:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
  is_default: {type: boolean, default: false, update_allowed: true}
  tenant_id: {type: string}
  shared: {type: boolean, default: false}
  tags:
    type: list
    update_allowed: true
    items: {type: string}
