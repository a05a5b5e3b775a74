name: AWS::EC2::VPCGatewayAttachment
description: Connects a VPC's routers to an internet gateway
properties:
  VpcId:
    description: The VPC that it belongs to
    type: string
    required: true
  InternetGatewayId: {type: string}
  VpnGatewayId: {type: string, refused: true}
