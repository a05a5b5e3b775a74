name: AWS::EC2::Subnet
description: An address range of a VPC
properties:
  AvailabilityZone: {type: string}
  CidrBlock: {type: string, required: true}
  VpcId: {type: string, required: true}
  Tags:
    type: list
    items:
      type: map
      refused: true
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
attributes:
  AvailabilityZone: {type: string}
