heat_template_version: 2021-04-16

parameters:
  tier: {type: string}

resources:
  label:
    type: OS::Heat::Value
    properties:
      value: {get_param: tier}
