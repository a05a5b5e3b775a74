name: AWS::EC2::NetworkInterface
description: A port, in EC2's terms
properties:
  Description: {type: string}
  GroupSet: {type: list, update_allowed: true}
  PrivateIpAddress: {type: string}
  SourceDestCheck: {type: boolean, refused: true}
  SubnetId:
    type: string
    required: true
    constraints:
      - custom_constraint: neutron.subnet
  Tags:
    type: list
    items:
      type: map
      refused: true
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
attributes:
  PrivateIpAddress: {type: string}
