name: OS::Keystone::UserRoleAssignment
description: Gives a user roles on projects or domains
properties:
  user:
    type: string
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
          required: true
          constraints:
            - custom_constraint: keystone.role
        project:
          type: string
          constraints:
            - custom_constraint: keystone.project
        domain:
          type: string
          constraints:
            - custom_constraint: keystone.domain
