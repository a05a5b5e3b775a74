name: OS::Octavia::Quota
description: A project's limits on load balancing resources
properties:
  project:
    type: string
    required: true
    resolve: keystone.project
    constraints:
      - custom_constraint: keystone.project
  healthmonitor:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  listener:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  loadbalancer:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  pool:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  member:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
