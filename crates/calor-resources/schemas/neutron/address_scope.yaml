name: OS::Neutron::AddressScope
description: A space within which subnet pools never overlap
properties:
  name: {type: string, update_allowed: true}
  shared: {type: boolean, default: false, update_allowed: true}
  tenant_id:
    type: string
    resolve: keystone.project
    constraints:
      - custom_constraint: keystone.project
  ip_version:
    type: integer
    default: 4
    constraints:
      - allowed_values: [4, 6]
