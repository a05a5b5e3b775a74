name: AWS::AutoScaling::AutoScalingGroup
description: A fleet of instances that grows and shrinks between two sizes
properties:
  AvailabilityZones:
    description: Required by CloudFormation; as in Heat, the cloud chooses the zone
    type: list
    required: true
  LaunchConfigurationName:
    description: A reference to the launch configuration
    type: string
    update_allowed: true
  InstanceId:
    description: A server of this stack to model the instances on
    type: string
    constraints:
      - custom_constraint: nova.server
  MaxSize:
    description: The most instances
    type: integer
    required: true
    update_allowed: true
  MinSize:
    description: The fewest instances
    type: integer
    required: true
    update_allowed: true
  Cooldown:
    description: The seconds after a resize in which signals are ignored
    type: integer
    update_allowed: true
  DesiredCapacity:
    description: The size to start at, and to go to whenever this changes
    type: integer
    update_allowed: true
  HealthCheckGracePeriod: {type: integer, refused: true}
  HealthCheckType:
    type: string
    refused: true
    constraints:
      - allowed_values: [EC2, ELB]
  LoadBalancerNames:
    description: References to the load balancers that the instances stand behind
    type: list
  VPCZoneIdentifier:
    description: The one subnet that the instances are in
    type: list
    items: {type: string}
  Tags:
    description: Keys and values to keep with it
    type: list
    items:
      type: map
      schema:
        Key:
          description: The key
          type: string
          required: true
        Value:
          description: The value
          type: string
          required: true
attributes:
  InstanceList:
    description: The instances' addresses, joined by commas
    type: string
update_policy:
  AutoScalingRollingUpdate:
    description: How a new launch configuration reaches the existing instances
    type: map
    schema:
      MinInstancesInService:
        description: How many instances stay undisturbed
        type: integer
        default: 0
      MaxBatchSize:
        description: How many instances change at once
        type: integer
        default: 1
      PauseTime:
        description: The time between batches, such as `PT1M30S`
        type: string
        default: PT0S
