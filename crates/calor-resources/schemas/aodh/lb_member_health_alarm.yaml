name: OS::Aodh::LBMemberHealthAlarm
description: An alarm that fires when a pool's member is unhealthy
properties:
  pool: {type: string, required: true, update_allowed: true, resolve: octavia.pool}
  stack: {type: string, required: true}
  autoscaling_group_id: {type: string, required: true, update_allowed: true}
  description: {type: string, update_allowed: true}
  enabled: {type: boolean, default: 'true', update_allowed: true}
  alarm_actions: {type: list, update_allowed: true}
  ok_actions: {type: list, update_allowed: true}
  insufficient_data_actions: {type: list, update_allowed: true}
  alarm_queues:
    type: list
    default: []
    update_allowed: true
    items:
      type: string
      constraints:
        - custom_constraint: zaqar.queue
  ok_queues:
    type: list
    default: []
    update_allowed: true
    items:
      type: string
      constraints:
        - custom_constraint: zaqar.queue
  insufficient_data_queues:
    type: list
    default: []
    update_allowed: true
    items:
      type: string
      constraints:
        - custom_constraint: zaqar.queue
  repeat_actions: {type: boolean, default: 'true', update_allowed: true}
  severity:
    type: string
    default: low
    update_allowed: true
    constraints:
      - allowed_values: [low, moderate, critical]
  time_constraints:
    type: list
    default: []
    items:
      type: map
      schema:
        name: {type: string, required: true}
        start:
          type: string
          required: true
          constraints:
            - custom_constraint: cron_expression
        description: {type: string}
        duration:
          type: integer
          required: true
          constraints:
            - range: {min: 0}
        timezone:
          type: string
          constraints:
            - custom_constraint: timezone
