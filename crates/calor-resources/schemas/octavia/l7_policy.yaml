name: OS::Octavia::L7Policy
description: Redirects or rejects the requests that match its rules
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  action:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [REJECT, REDIRECT_TO_POOL, REDIRECT_TO_URL]
  redirect_pool:
    type: string
    update_allowed: true
    resolve: octavia.pool
    constraints:
      - custom_constraint: octavia.pool
  redirect_url: {type: string, update_allowed: true}
  position:
    type: number
    update_allowed: true
    constraints:
      - range: {min: 1}
  listener:
    type: string
    required: true
    resolve: octavia.listener
    constraints:
      - custom_constraint: octavia.listener
attributes:
  rules: {type: list, volatile: true}
