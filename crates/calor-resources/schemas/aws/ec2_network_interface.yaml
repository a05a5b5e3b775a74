name: AWS::EC2::NetworkInterface
description: A port, in EC2's terms
properties:
  Description: {type: string}
  GroupSet: {type: list, update_allowed: true}
  PrivateIpAddress: {type: string}
  SourceDestCheck: {type: boolean, refused: true}
  SubnetId:
    description: The subnet that it is in
    type: string
    required: true
    constraints:
      - custom_constraint: neutron.subnet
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
  PrivateIpAddress: {type: string}
