name: AWS::AutoScaling::ScalingPolicy
description: Resizes an AWS-style scaling group when it is signalled
properties:
  AutoScalingGroupName:
    description: A reference to the group
    type: string
    required: true
  ScalingAdjustment:
    description: The change, the new size or the percentage
    type: integer
    required: true
    update_allowed: true
  AdjustmentType:
    description: What the adjustment means
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [ChangeInCapacity, ExactCapacity, PercentChangeInCapacity]
  Cooldown:
    description: The seconds after a resize in which signals are ignored
    type: integer
    update_allowed: true
  MinAdjustmentStep:
    description: The least change that a percentage makes
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
attributes:
  AlarmUrl:
    description: The webhook, which is a secret
    type: string
    volatile: true
