name: AWS::EC2::EIPAssociation
description: Points an elastic address at an instance or an interface
properties:
  InstanceId:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: nova.server
  EIP:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: ip_addr
  AllocationId: {type: string, update_allowed: true}
  NetworkInterfaceId: {type: string, update_allowed: true}
