name: OS::Keystone::UserRoleAssignment
description: Gives a user roles on projects or domains
properties:
  user:
    type: string
    resolve: keystone.user
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: keystone.user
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
