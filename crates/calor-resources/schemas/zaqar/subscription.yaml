name: OS::Zaqar::Subscription
description: Passes a queue's messages on to a URL or a mailbox
properties:
  queue_name:
    type: string
    required: true
    constraints:
      - custom_constraint: zaqar.queue
  subscriber: {type: string, required: true, update_allowed: true}
  ttl:
    type: integer
    default: 220367260800
    update_allowed: true
    constraints:
      - range: {min: 60}
  options: {type: map, update_allowed: true}
