name: AWS::EC2::EIP
description: A floating address, in EC2's terms
properties:
  Domain:
    type: string
    support: deprecated
    constraints:
      - allowed_values: [vpc]
  InstanceId:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: nova.server
attributes:
  AllocationId: {type: string}
