name: OS::Nova::ServerGroup
description: Keeps servers on the same host or on different ones
properties:
  name:
    description: Its name in the cloud
    type: string
  policies:
    description: Whether its servers stay together or apart
    type: list
    default: [anti-affinity]
    constraints:
      - allowed_values: [anti-affinity, affinity, soft-anti-affinity, soft-affinity]
    items: {type: string}
  rules:
    description: Adjustments to the policy
    type: map
    schema:
      max_server_per_host:
        description: The most of its servers on one host
        type: number
