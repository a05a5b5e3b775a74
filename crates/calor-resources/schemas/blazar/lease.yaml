name: OS::Blazar::Lease
description: Reserves hosts or instances for a period
properties:
  name: {type: string, required: true}
  start_date:
    type: string
    required: true
    constraints:
      - allowed_pattern: \d{4}-\d{2}-\d{2}\s\d{2}:\d{2}
  end_date:
    type: string
    required: true
    constraints:
      - allowed_pattern: \d{4}-\d{2}-\d{2}\s\d{2}:\d{2}
  before_end_date:
    type: string
    constraints:
      - allowed_pattern: \d{4}-\d{2}-\d{2}\s\d{2}:\d{2}
  reservations:
    type: list
    required: true
    items:
      type: map
      schema:
        resource_type:
          type: string
          required: true
          constraints:
            - allowed_values: ['virtual:instance', 'physical:host']
        min:
          type: integer
          constraints:
            - range: {min: 1}
        max:
          type: integer
          constraints:
            - range: {min: 1}
        hypervisor_properties: {type: string}
        resource_properties: {type: string}
        before_end:
          type: string
          default: default
          constraints:
            - allowed_values: [default, snapshot]
        amount:
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        vcpus:
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        memory_mb:
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        disk_gb:
          type: integer
          constraints:
            - range: {min: 0, max: 2147483647}
        affinity: {type: boolean, default: false}
  events:
    type: list
    default: []
    items:
      type: map
      schema:
        event_type: {type: string, required: true}
        time: {type: string, required: true}
attributes:
  name: {type: string}
  start_date: {type: string}
  end_date: {type: string}
  created_at: {type: string}
  updated_at: {type: string}
  status: {type: string}
  degraded: {type: boolean}
  user_id: {type: string}
  project_id: {type: string}
  trust_id: {type: string}
  reservations: {type: list}
  events: {type: list}
