name: OS::Keystone::GroupRoleAssignment
description: Gives a group roles on projects or domains
properties:
  group:
    type: string
    resolve: keystone.group
    required: true
    update_allowed: true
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
