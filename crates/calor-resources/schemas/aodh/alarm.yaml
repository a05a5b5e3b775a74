name: OS::Aodh::Alarm
description: An alarm on a statistic of a Ceilometer meter
support: deprecated
properties:
  comparison_operator:
    type: string
    update_allowed: true
    constraints:
      - allowed_values: [le, ge, eq, lt, gt, ne]
  evaluation_periods: {type: integer, update_allowed: true}
  meter_name: {type: string, required: true}
  period: {type: integer, update_allowed: true}
  statistic:
    type: string
    update_allowed: true
    constraints:
      - allowed_values: [count, avg, sum, min, max]
  threshold: {type: number, required: true, update_allowed: true}
  matching_metadata: {type: map, default: {}, update_allowed: true}
  query:
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        field: {type: string}
        type:
          type: string
          default: string
          constraints:
            - allowed_values: [integer, float, string, boolean, datetime]
        op:
          type: string
          constraints:
            - allowed_values: [le, ge, eq, lt, gt, ne]
        value: {type: string}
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
