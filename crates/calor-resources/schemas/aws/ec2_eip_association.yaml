name: AWS::EC2::EIPAssociation
description: Points an elastic address at an instance or an interface
properties:
  InstanceId:
    description: The instance
    type: string
    update_allowed: true
    resolve: nova.server
    constraints:
      - custom_constraint: nova.server
  EIP:
    description: The address
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: ip_addr
  AllocationId:
    description: The floating IP's id
    type: string
    update_allowed: true
  NetworkInterfaceId:
    description: The port, in place of the instance's first
    type: string
    update_allowed: true
