name: AWS::ElasticLoadBalancing::LoadBalancer
description: One of Octavia's load balancers, in EC2's terms
properties:
  AvailabilityZones:
    description: Required by CloudFormation; as in Heat, the cloud chooses the zone
    type: list
    required: true
  HealthCheck:
    description: How instances are probed
    type: map
    schema:
      HealthyThreshold:
        description: How many good probes bring an instance back
        type: integer
        required: true
      Interval:
        description: The seconds between probes
        type: integer
        required: true
      Target:
        description: What is probed, such as `HTTP:80/health` or `TCP:22`
        type: string
        required: true
      Timeout:
        description: The seconds that a probe may take
        type: integer
        required: true
      UnhealthyThreshold:
        description: Always 3; another value gets a warning
        type: integer
        required: true
  Instances:
    description: The instances behind it
    type: list
    update_allowed: true
  Listeners:
    description: The ports that it accepts traffic on
    type: list
    required: true
    items:
      type: map
      schema:
        InstancePort:
          description: The port on the instances
          type: integer
          required: true
        LoadBalancerPort:
          description: The port on the load balancer
          type: integer
          required: true
        Protocol:
          description: The protocol on both
          type: string
          required: true
          constraints:
            - allowed_values: [TCP, HTTP]
        SSLCertificateId: {type: string, refused: true}
        PolicyNames: {type: list, refused: true}
  AppCookieStickinessPolicy: {type: string, refused: true}
  LBCookieStickinessPolicy: {type: string, refused: true}
  SecurityGroups:
    description: Has no effect, and gets a warning
    type: list
    update_allowed: true
  Subnets: {type: list, refused: true}
attributes:
  CanonicalHostedZoneName: {type: string}
  CanonicalHostedZoneNameID: {type: string}
  DNSName:
    description: Its address
    type: string
  SourceSecurityGroup.GroupName: {type: string}
  SourceSecurityGroup.OwnerAlias: {type: string}
