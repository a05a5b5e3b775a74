name: AWS::CloudFormation::Stack
description: A nested stack whose template comes from a URL
any_attribute: true
properties:
  TemplateURL:
    description: The template's URL, written out
    type: string
    required: true
    update_allowed: true
  TimeoutInMinutes:
    description: Has no effect, and gets a warning
    type: integer
    update_allowed: true
  Parameters:
    description: The template's parameters
    type: map
    update_allowed: true
