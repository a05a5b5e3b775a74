name: AWS::CloudFormation::Stack
description: A nested stack whose template comes from a URL
any_attribute: true
properties:
  TemplateURL: {type: string, required: true, update_allowed: true}
  TimeoutInMinutes: {type: integer, update_allowed: true}
  Parameters: {type: map, update_allowed: true}
