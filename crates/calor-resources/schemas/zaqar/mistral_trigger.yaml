name: OS::Zaqar::MistralTrigger
description: Runs a workflow for each message on a queue
properties:
  queue_name:
    type: string
    required: true
    constraints:
      - custom_constraint: zaqar.queue
  ttl:
    type: integer
    default: 220367260800
    update_allowed: true
    constraints:
      - range: {min: 60}
  workflow_id:
    type: string
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: mistral.workflow
  params: {type: map, default: {}, update_allowed: true}
  input: {type: map, default: {}, update_allowed: true}
