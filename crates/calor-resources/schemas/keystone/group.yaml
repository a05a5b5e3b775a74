name: OS::Keystone::Group
description: A set of users who share roles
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
  roles:
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        role:
          type: string
          resolve: keystone.role
          required: true
          constraints:
            - custom_constraint: keystone.role
        project:
          type: string
          resolve: keystone.project
          constraints:
            - custom_constraint: keystone.project
        domain:
          type: string
          resolve: keystone.domain
          constraints:
            - custom_constraint: keystone.domain
