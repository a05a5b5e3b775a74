name: AWS::EC2::Subnet
description: An address range of a VPC
properties:
  AvailabilityZone:
    description: The zone that it is in
    type: string
  CidrBlock: {type: string, required: true}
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
attributes:
  AvailabilityZone:
    description: The zone that it is in
    type: string
