name: OS::Heat::Delay
description: A pause between the resources before it and those after it
properties:
  min_wait:
    description: The shortest pause, in seconds
    type: number
    default: 0
    update_allowed: true
    constraints:
      - range: {min: 0}
  max_jitter:
    description: The most that is added at random, in units of `jitter_multiplier`
    type: number
    default: 0
    update_allowed: true
    constraints:
      - range: {min: 0}
  jitter_multiplier:
    description: Seconds in one unit of `max_jitter`
    type: number
    default: 1.0
    update_allowed: true
    constraints:
      - range: {min: 0}
  actions:
    description: The actions that pause
    type: list
    default: [CREATE]
    update_allowed: true
    constraints:
      - allowed_values: [CREATE, DELETE, SUSPEND, RESUME]
