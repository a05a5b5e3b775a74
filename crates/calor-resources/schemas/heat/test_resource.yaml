name: OS::Heat::TestResource
description: Waits, fails or is replaced on request, to try out templates
properties:
  constraint_prop_secs:
    description: Seconds that planning spends checking it
    type: number
    default: 0
    update_allowed: true
    constraints:
      - custom_constraint: test_constr
  attr_wait_secs:
    description: Seconds that reading its attribute takes
    type: number
    default: 0
    update_allowed: true
  value:
    description: What `output` gives
    type: string
    default: test_string
    update_allowed: true
  update_replace_value:
    description: Any text; changing it replaces the resource
    type: string
  fail:
    description: Whether creating and updating it fail
    type: boolean
    default: false
    update_allowed: true
  update_replace:
    description: Whether a new `value` replaces the resource
    type: boolean
    default: false
    update_allowed: true
  wait_secs:
    description: Seconds that each action takes; a negative number never ends
    type: number
    default: 0
    update_allowed: true
  action_wait_secs:
    description: Overrides `wait_secs` for single actions
    type: map
    update_allowed: true
    schema:
      create:
        description: Seconds that creating takes
        type: number
        update_allowed: true
      update:
        description: Seconds that updating takes
        type: number
        update_allowed: true
      delete:
        description: Seconds that deleting takes
        type: number
        update_allowed: true
  client_name:
    description: The service that Heat polls while it waits; calor warns and polls none
    type: string
    default: ''
    update_allowed: true
  entity_name:
    description: What Heat asks that service for
    type: string
    default: ''
    update_allowed: true
attributes:
  output:
    description: The `value` property
    type: any
