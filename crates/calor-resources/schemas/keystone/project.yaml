name: OS::Keystone::Project
description: An owner of cloud resources
properties:
  name: {type: string, update_allowed: true}
  domain:
    type: string
    default: default
    update_allowed: true
    resolve: keystone.domain
    constraints:
      - custom_constraint: keystone.domain
  description: {type: string, default: '', update_allowed: true}
  enabled: {type: boolean, default: true, update_allowed: true}
  parent:
    type: string
    resolve: keystone.project
    constraints:
      - custom_constraint: keystone.project
  tags: {type: list, default: [], update_allowed: true}
attributes:
  name: {type: string}
  parent_id: {type: string}
  domain_id: {type: string}
  enabled: {type: boolean}
  is_domain: {type: boolean}
