name: AWS::ElasticLoadBalancing::LoadBalancer
description: A server that runs HAProxy in front of instances
properties:
  AvailabilityZones: {type: list, required: true}
  HealthCheck:
    type: map
    schema:
      HealthyThreshold: {type: integer, required: true}
      Interval: {type: integer, required: true}
      Target: {type: string, required: true}
      Timeout: {type: integer, required: true}
      UnhealthyThreshold: {type: integer, required: true}
  Instances: {type: list, update_allowed: true}
  Listeners:
    type: list
    required: true
    items:
      type: map
      schema:
        InstancePort: {type: integer, required: true}
        LoadBalancerPort: {type: integer, required: true}
        Protocol:
          type: string
          required: true
          constraints:
            - allowed_values: [TCP, HTTP]
        SSLCertificateId: {type: string, refused: true}
        PolicyNames: {type: list, refused: true}
  AppCookieStickinessPolicy: {type: string, refused: true}
  LBCookieStickinessPolicy: {type: string, refused: true}
  SecurityGroups: {type: list, update_allowed: true}
  Subnets: {type: list, refused: true}
attributes:
  CanonicalHostedZoneName: {type: string}
  CanonicalHostedZoneNameID: {type: string}
  DNSName: {type: string}
  SourceSecurityGroup.GroupName: {type: string}
  SourceSecurityGroup.OwnerAlias: {type: string}
