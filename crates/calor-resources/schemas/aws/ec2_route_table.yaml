name: AWS::EC2::RouteTable
description: A router of a VPC
properties:
  VpcId:
    description: The VPC that it belongs to
    type: string
    required: true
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
