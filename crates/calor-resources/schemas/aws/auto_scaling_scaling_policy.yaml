name: AWS::AutoScaling::ScalingPolicy
description: Resizes an AWS-style scaling group when it is signalled
properties:
  AutoScalingGroupName: {type: string, required: true}
  ScalingAdjustment: {type: integer, required: true, update_allowed: true}
  AdjustmentType:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [ChangeInCapacity, ExactCapacity, PercentChangeInCapacity]
  Cooldown: {type: integer, update_allowed: true}
  MinAdjustmentStep:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
attributes:
  AlarmUrl: {type: string, volatile: true}
