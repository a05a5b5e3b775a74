name: OS::Keystone::User
description: An account that can log in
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
  email: {type: string, update_allowed: true}
  password: {type: string, update_allowed: true, secret: true}
  default_project:
    type: string
    update_allowed: true
    resolve: keystone.project
    constraints:
      - custom_constraint: keystone.project
  groups:
    type: list
    update_allowed: true
    resolve: keystone.group
    items:
      type: string
      constraints:
        - custom_constraint: keystone.group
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
attributes:
  name: {type: string}
  default_project_id: {type: string}
  domain_id: {type: string}
  enabled: {type: boolean}
  password_expires_at: {type: string}
