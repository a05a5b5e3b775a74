name: OS::Heat::Stack
description: A stack of its own, perhaps in another region or cloud
properties:
  context:
    type: map
    update_allowed: true
    schema:
      region_name: {type: string}
      credential_secret_id: {type: string, update_allowed: true}
      ca_cert: {type: string, update_allowed: true}
      insecure: {type: boolean, default: false, update_allowed: true}
  template: {type: string, required: true, update_allowed: true}
  timeout: {type: integer, update_allowed: true}
  parameters: {type: map, default: {}, update_allowed: true}
attributes:
  stack_name: {type: string}
  outputs: {type: map}
