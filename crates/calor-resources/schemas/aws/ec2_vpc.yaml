name: AWS::EC2::VPC
description: A network with a router of its own
properties:
  CidrBlock: {type: string}
  InstanceTenancy:
    type: string
    default: default
    refused: true
    constraints:
      - allowed_values: [default, dedicated]
  Tags:
    type: list
    items:
      type: map
      refused: true
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
