name: AWS::EC2::SubnetRouteTableAssociation
description: Moves a subnet onto a route table's router
properties:
  RouteTableId: {type: string, required: true}
  SubnetId:
    description: The subnet that it is in
    type: string
    required: true
    constraints:
      - custom_constraint: neutron.subnet
