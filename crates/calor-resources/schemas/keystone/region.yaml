name: OS::Keystone::Region
description: A region in the catalog
properties:
  id: {type: string}
  parent_region:
    type: string
    update_allowed: true
    resolve: keystone.region
    constraints:
      - custom_constraint: keystone.region
  description: {type: string, update_allowed: true}
  enabled: {type: boolean, default: true, update_allowed: true}
