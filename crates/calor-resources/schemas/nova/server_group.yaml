name: OS::Nova::ServerGroup
description: Keeps servers on the same host or on different ones
properties:
  name: {type: string}
  policies:
    type: list
    default: [anti-affinity]
    constraints:
      - allowed_values: [anti-affinity, affinity, soft-anti-affinity, soft-affinity]
    items: {type: string}
  rules:
    type: map
    schema:
      max_server_per_host: {type: number}
