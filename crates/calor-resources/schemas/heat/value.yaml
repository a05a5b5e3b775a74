name: OS::Heat::Value
description: Names a computed value, so that a template can use it in several places
properties:
  value:
    description: The value
    type: any
    required: true
    update_allowed: true
  type:
    description: What the value must be able to pass for; it is not converted
    type: string
    update_allowed: true
    constraints:
      - allowed_values: [string, number, comma_delimited_list, json, boolean]
attributes:
  value:
    description: The value
    type: any
