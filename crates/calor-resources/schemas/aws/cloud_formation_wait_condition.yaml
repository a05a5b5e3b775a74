name: AWS::CloudFormation::WaitCondition
description: Holds the stack back until its handle has had enough signals
properties:
  Handle: {type: string, required: true}
  Timeout:
    type: integer
    required: true
    constraints:
      - range: {min: 1, max: 43200}
  Count:
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 1}
attributes:
  Data: {type: string, volatile: true}
