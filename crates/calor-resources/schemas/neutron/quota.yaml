name: OS::Neutron::Quota
description: A project's limits on networking resources
properties:
  project:
    type: string
    required: true
    resolve: keystone.project
    constraints:
      - custom_constraint: keystone.project
  subnet:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  network:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  floatingip:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  security_group_rule:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  security_group:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  router:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  port:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  subnetpool:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  rbac_policy:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
