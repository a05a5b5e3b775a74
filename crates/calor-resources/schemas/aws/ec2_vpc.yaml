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
    description: Keys and values to keep with it
    type: list
    items:
      type: map
      refused: true
      schema:
        Key:
          description: The key
          type: string
          required: true
        Value:
          description: The value
          type: string
          required: true
