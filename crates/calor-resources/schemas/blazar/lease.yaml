name: OS::Blazar::Lease
description: Reserves hosts or instances for a period
properties:
  name: {description: At most 80 characters, type: string, required: true}
  start_date:
    description: In UTC, as `2030-01-31 09:00`. It must not have passed
    type: string
    required: true
    constraints:
      - allowed_pattern: \d{4}-\d{2}-\d{2}\s\d{2}:\d{2}
  end_date:
    description: When Blazar deletes the servers that run on the lease
    type: string
    required: true
    constraints:
      - allowed_pattern: \d{4}-\d{2}-\d{2}\s\d{2}:\d{2}
  before_end_date:
    description: When Blazar gives notice of the end, and carries out `before_end`
    type: string
    constraints:
      - allowed_pattern: \d{4}-\d{2}-\d{2}\s\d{2}:\d{2}
  reservations:
    description: What is reserved
    type: list
    required: true
    items:
      type: map
      schema:
        resource_type:
          description: Whole hosts, or room for servers of one size
          type: string
          required: true
          constraints:
            - allowed_values: ['virtual:instance', 'physical:host']
        min:
          description: The fewest hosts that will do
          type: integer
          constraints:
            - range: {min: 1}
        max:
          description: The most hosts to take
          type: integer
          constraints:
            - range: {min: 1}
        hypervisor_properties:
          description: A condition on what Nova knows of a host, in Blazar's JSON
          type: string
        resource_properties: {description: A condition on what the operator has noted of a host, type: string}
        before_end:
          description: What becomes of the hosts' servers shortly before the end
          type: string
          default: default
          constraints:
            - allowed_values: [default, snapshot]
        amount:
          description: How many servers
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        vcpus:
          description: The cores of each server
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        memory_mb:
          description: The memory of each server
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        disk_gb:
          description: The disk of each server
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        affinity:
          description: True puts the servers on one host, and false each on its own
          type: boolean
          default: false
  events:
    description: Events for Blazar to run besides its own
    type: list
    default: []
    items:
      type: map
      schema:
        event_type: {type: string, required: true}
        time: {description: In UTC, type: string, required: true}
attributes:
  name: {type: string}
  start_date: {type: string}
  end_date: {type: string}
  created_at: {type: string}
  updated_at: {description: When it last changed, type: string, volatile: true}
  status:
    description: It is `PENDING` before the start, then `ACTIVE`, then `TERMINATED`
    type: string
    volatile: true
  degraded: {description: Whether something that was reserved has failed, type: boolean, volatile: true}
  user_id: {type: string}
  project_id: {type: string}
  trust_id: {type: string}
  reservations:
    description: Each has an `id` for the scheduler hint `reservation`, and one for instances has a `flavor_id`
    type: list
    volatile: true
  events: {description: With Blazar's own, type: list, volatile: true}
