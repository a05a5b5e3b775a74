name: OS::Heat::ScalingPolicy
description: Resizes a scaling group when it is signalled
properties:
  auto_scaling_group_id: {type: string, required: true}
  scaling_adjustment: {type: number, required: true, update_allowed: true}
  adjustment_type:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [change_in_capacity, exact_capacity, percent_change_in_capacity]
  cooldown: {type: number, update_allowed: true}
  min_adjustment_step:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
attributes:
  alarm_url: {type: string, volatile: true}
  signal_url: {type: string}
