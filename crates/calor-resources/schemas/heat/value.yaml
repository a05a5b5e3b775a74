name: OS::Heat::Value
description: Names a computed value, so that a template can use it in several places
properties:
  value: {type: any, required: true, update_allowed: true}
  type:
    type: string
    update_allowed: true
    constraints:
      - allowed_values: [string, number, comma_delimited_list, json, boolean]
attributes:
  value: {type: any}
