name: AWS::EC2::EIP
description: A floating address, in EC2's terms
properties:
  Domain:
    description: Makes no difference, as every address is Neutron's
    type: string
    support: deprecated
    constraints:
      - allowed_values: [vpc]
  InstanceId:
    description: The instance
    type: string
    update_allowed: true
    resolve: nova.server
    constraints:
      - custom_constraint: nova.server
attributes:
  AllocationId:
    description: The floating IP's id
    type: string
