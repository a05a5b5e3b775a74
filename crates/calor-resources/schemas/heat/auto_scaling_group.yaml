name: OS::Heat::AutoScalingGroup
description: Copies of any resource, whose number scaling policies change
any_attribute: true
properties:
  resource:
    description: What each member is, written as a resource with a `type` and `properties`
    type: map
    required: true
    update_allowed: true
  max_size:
    description: The most members
    type: integer
    required: true
    update_allowed: true
    constraints:
      - range: {min: 0}
  min_size:
    description: The fewest members
    type: integer
    required: true
    update_allowed: true
    constraints:
      - range: {min: 0}
  cooldown:
    description: The seconds after a resize in which signals are ignored
    type: integer
    update_allowed: true
  desired_capacity:
    description: The size to start at, and to go to whenever this changes
    type: integer
    update_allowed: true
  rolling_updates:
    description: How a change to `resource` reaches the members
    type: map
    default: {min_in_service: 0, max_batch_size: 1, pause_time: 0}
    update_allowed: true
    schema:
      min_in_service:
        description: How many members stay undisturbed
        type: integer
        default: 0
        constraints:
          - range: {min: 0}
      max_batch_size:
        description: How many members change at once
        type: integer
        default: 1
        constraints:
          - range: {min: 1}
      pause_time:
        description: The seconds between batches
        type: number
        default: 0
        constraints:
          - range: {min: 0}
attributes:
  outputs:
    description: The attribute that the path names, of each member by name
    type: map
  outputs_list:
    description: The attribute that the path names, of each member in order
    type: list
  current_size:
    description: The number of members
    type: integer
  refs:
    description: What stands for each member, in order
    type: list
  refs_map:
    description: What stands for each member, by name
    type: map
