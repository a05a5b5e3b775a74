name: AWS::EC2::SecurityGroup
description: A set of firewall rules, in EC2's terms
properties:
  GroupDescription:
    description: A note for people
    type: string
    required: true
  VpcId:
    description: The VPC that it belongs to
    type: string
  SecurityGroupIngress:
    description: The traffic to let in
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        CidrIp:
          description: The addresses at the other end
          type: string
        FromPort:
          description: The first port or the ICMP type; -1 for any
          type: string
        ToPort:
          description: The last port or the ICMP code; -1 for any
          type: string
        IpProtocol:
          description: A protocol's name or number; -1 for any
          type: string
        SourceSecurityGroupId:
          description: The group at the other end
          type: string
          resolve: neutron.security_group
        SourceSecurityGroupName:
          description: The same, by name
          type: string
          resolve: neutron.security_group
        SourceSecurityGroupOwnerId: {type: string, refused: true}
  SecurityGroupEgress:
    description: The traffic to let out; all, if there is no rule
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        CidrIp:
          description: The addresses at the other end
          type: string
        FromPort:
          description: The first port or the ICMP type; -1 for any
          type: string
        ToPort:
          description: The last port or the ICMP code; -1 for any
          type: string
        IpProtocol:
          description: A protocol's name or number; -1 for any
          type: string
        SourceSecurityGroupId:
          description: The group at the other end
          type: string
          resolve: neutron.security_group
        SourceSecurityGroupName:
          description: The same, by name
          type: string
          resolve: neutron.security_group
        SourceSecurityGroupOwnerId: {type: string, refused: true}
