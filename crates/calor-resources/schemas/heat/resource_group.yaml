name: OS::Heat::ResourceGroup
description: Numbered copies of one resource
any_attribute: true
properties:
  count:
    description: How many members there are
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 0}
  index_var:
    description: The text that each member's name replaces in its properties
    type: string
    default: '%index%'
    constraints:
      - length: {min: 3}
  resource_def:
    description: What each member is
    type: map
    required: true
    update_allowed: true
    schema:
      type:
        description: The members' type or template
        type: string
        required: true
      properties:
        description: The members' properties; those that are null are left out
        type: map
      metadata:
        description: The members' metadata
        type: map
  removal_policies:
    description: Members to remove, whatever the count
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        resource_list:
          description: Their names, or what `get_resource` gives for them
          type: list
          default: []
  removal_policies_mode:
    description: Whether names removed earlier stay removed (`append`) or may return (`update`)
    type: string
    default: append
    update_allowed: true
    constraints:
      - allowed_values: [append, update]
attributes:
  refs:
    description: What `get_resource` gives for each member, in order
    type: list
  refs_map:
    description: What `get_resource` gives for each member, by name
    type: map
  attributes:
    description: Followed by an attribute's name, that attribute by member name
    type: map
  removed_rsrc_list:
    description: The names that removal policies have taken out of use
    type: list
update_policy:
  rolling_update:
    description: Applies a change to `resource_def` a few members at a time
    type: map
    schema:
      min_in_service:
        description: The fewest members left undisturbed; extra ones are made if need be
        type: integer
        default: 0
        constraints:
          - range: {min: 0}
      max_batch_size:
        description: The most members in one batch
        type: integer
        default: 1
        constraints:
          - range: {min: 1}
      pause_time:
        description: Seconds between batches
        type: number
        default: 0
        constraints:
          - range: {min: 0}
  batch_create:
    description: Makes a new group a few members at a time
    type: map
    schema:
      max_batch_size:
        description: The most members in one batch
        type: integer
        default: 1
        constraints:
          - range: {min: 1}
      pause_time:
        description: Seconds between batches
        type: number
        default: 0
        constraints:
          - range: {min: 0}
