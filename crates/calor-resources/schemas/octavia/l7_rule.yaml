name: OS::Octavia::L7Rule
description: One test of an L7 policy
properties:
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  l7policy:
    type: string
    required: true
    resolve: octavia.l7policy
    constraints:
      - custom_constraint: octavia.l7policy
  type:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [HOST_NAME, PATH, FILE_TYPE, HEADER, COOKIE]
  compare_type:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [REGEX, STARTS_WITH, ENDS_WITH, CONTAINS, EQUAL_TO]
  invert: {type: boolean, default: false, update_allowed: true}
  key: {type: string, update_allowed: true}
  value: {type: string, required: true, update_allowed: true}
