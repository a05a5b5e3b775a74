name: AWS::EC2::RouteTable
description: A router of a VPC
properties:
  VpcId: {type: string, required: true}
  Tags:
    type: list
    items:
      type: map
      refused: true
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
