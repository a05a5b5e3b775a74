name: AWS::EC2::SecurityGroup
description: A set of firewall rules, in EC2's terms
properties:
  GroupDescription: {type: string, required: true}
  VpcId: {type: string}
  SecurityGroupIngress:
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        CidrIp: {type: string}
        FromPort: {type: string}
        ToPort: {type: string}
        IpProtocol: {type: string}
        SourceSecurityGroupId: {type: string}
        SourceSecurityGroupName: {type: string}
        SourceSecurityGroupOwnerId: {type: string, refused: true}
  SecurityGroupEgress:
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        CidrIp: {type: string}
        FromPort: {type: string}
        ToPort: {type: string}
        IpProtocol: {type: string}
        SourceSecurityGroupId: {type: string}
        SourceSecurityGroupName: {type: string}
        SourceSecurityGroupOwnerId: {type: string, refused: true}
