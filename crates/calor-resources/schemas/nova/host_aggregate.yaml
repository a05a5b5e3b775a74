name: OS::Nova::HostAggregate
description: A set of compute hosts with shared metadata
properties:
  name: {type: string, required: true, update_allowed: true}
  availability_zone: {type: string, update_allowed: true}
  hosts:
    type: list
    update_allowed: true
    items:
      type: string
      constraints:
        - custom_constraint: nova.host
  metadata: {type: map, default: {}, update_allowed: true}
