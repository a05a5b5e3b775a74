name: OS::Heat::ScalingPolicy
description: Resizes a scaling group when it is signalled
properties:
  auto_scaling_group_id:
    description: A reference to the group
    type: string
    required: true
  scaling_adjustment:
    description: The change, the new size or the percentage
    type: number
    required: true
    update_allowed: true
  adjustment_type:
    description: What the adjustment means
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [change_in_capacity, exact_capacity, percent_change_in_capacity]
  cooldown:
    description: The seconds after a resize in which signals are ignored
    type: number
    update_allowed: true
  min_adjustment_step:
    description: The least change that a percentage makes
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 0}
attributes:
  alarm_url:
    description: The webhook, which is a secret
    type: string
    volatile: true
  signal_url:
    description: The same webhook
    type: string
