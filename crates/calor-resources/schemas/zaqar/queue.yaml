name: OS::Zaqar::Queue
description: A message queue
properties:
  name:
    type: string
    constraints:
      - length: {max: 64}
  metadata: {type: map, update_allowed: true}
attributes:
  queue_id: {type: any, support: hidden, volatile: true}
  href: {type: any}
