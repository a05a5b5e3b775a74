name: AWS::AutoScaling::AutoScalingGroup
description: A fleet of instances that grows and shrinks between two sizes
properties:
  AvailabilityZones: {type: list, required: true}
  LaunchConfigurationName: {type: string, update_allowed: true}
  InstanceId:
    type: string
    constraints:
      - custom_constraint: nova.server
  MaxSize: {type: integer, required: true, update_allowed: true}
  MinSize: {type: integer, required: true, update_allowed: true}
  Cooldown: {type: integer, update_allowed: true}
  DesiredCapacity: {type: integer, update_allowed: true}
  HealthCheckGracePeriod: {type: integer, refused: true}
  HealthCheckType:
    type: string
    refused: true
    constraints:
      - allowed_values: [EC2, ELB]
  LoadBalancerNames: {type: list}
  VPCZoneIdentifier:
    type: list
    items: {type: string}
  Tags:
    type: list
    items:
      type: map
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
attributes:
  InstanceList: {type: string}
update_policy:
  AutoScalingRollingUpdate:
    type: map
    schema:
      MinInstancesInService: {type: integer, default: 0}
      MaxBatchSize: {type: integer, default: 1}
      PauseTime: {type: string, default: PT0S}
