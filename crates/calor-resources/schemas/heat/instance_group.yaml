name: OS::Heat::InstanceGroup
description: A fixed number of instances from one launch configuration
properties:
  AvailabilityZones:
    description: Required by CloudFormation; as in Heat, the cloud chooses the zone
    type: list
    required: true
  LaunchConfigurationName:
    description: A reference to the launch configuration
    type: string
    required: true
    update_allowed: true
  Size:
    description: How many instances there are
    type: integer
    required: true
    update_allowed: true
  LoadBalancerNames:
    description: References to the load balancers that the instances stand behind
    type: list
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
  RollingUpdate:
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
