name: OS::Heat::WaitCondition
description: Holds the stack back until its handle has had enough signals
properties:
  handle: {type: string, required: true}
  timeout:
    type: number
    required: true
    constraints:
      - range: {min: 1, max: 43200}
  count:
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 1}
attributes:
  data: {type: string, volatile: true}
