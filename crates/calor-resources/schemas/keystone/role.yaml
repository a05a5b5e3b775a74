name: OS::Keystone::Role
description: A role that users and groups can be given
properties:
  name: {type: string, update_allowed: true}
  domain:
    type: string
    resolve: keystone.domain
    constraints:
      - custom_constraint: keystone.domain
