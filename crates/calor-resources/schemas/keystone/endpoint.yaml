name: OS::Keystone::Endpoint
description: A service's URL in the catalog
properties:
  name: {type: string, update_allowed: true}
  region:
    type: string
    update_allowed: true
    resolve: keystone.region
    constraints:
      - custom_constraint: keystone.region
  service:
    type: string
    required: true
    update_allowed: true
    resolve: keystone.service
    constraints:
      - custom_constraint: keystone.service
  interface:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [public, internal, admin]
  url: {type: string, required: true, update_allowed: true}
  enabled: {type: boolean, default: true, update_allowed: true}
