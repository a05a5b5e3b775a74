name: OS::Heat::ResourceGroup
description: Numbered copies of one resource
any_attribute: true
properties:
  count:
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 0}
  index_var:
    type: string
    default: '%index%'
    constraints:
      - length: {min: 3}
  resource_def:
    type: map
    required: true
    update_allowed: true
    schema:
      type: {type: string, required: true}
      properties: {type: map}
      metadata: {type: map}
  removal_policies:
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        resource_list: {type: list, default: []}
  removal_policies_mode:
    type: string
    default: append
    update_allowed: true
    constraints:
      - allowed_values: [append, update]
attributes:
  refs: {type: list}
  refs_map: {type: map}
  attributes: {type: map}
  removed_rsrc_list: {type: list}
update_policy:
  rolling_update:
    type: map
    schema:
      min_in_service:
        type: integer
        default: 0
        constraints:
          - range: {min: 0}
      max_batch_size:
        type: integer
        default: 1
        constraints:
          - range: {min: 1}
      pause_time:
        type: number
        default: 0
        constraints:
          - range: {min: 0}
  batch_create:
    type: map
    schema:
      max_batch_size:
        type: integer
        default: 1
        constraints:
          - range: {min: 1}
      pause_time:
        type: number
        default: 0
        constraints:
          - range: {min: 0}
