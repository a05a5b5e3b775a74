name: OS::Heat::Stack
description: A stack of its own, perhaps in another region or cloud
properties:
  context:
    description: Where the stack is made, which must be where the outer one is
    type: map
    update_allowed: true
    schema:
      region_name:
        description: The region, which must be the outer stack's
        type: string
      credential_secret_id:
        description: Refused, as a stack cannot span clouds or projects
        type: string
        update_allowed: true
      ca_cert:
        description: Has no effect, and gets a warning
        type: string
        update_allowed: true
      insecure:
        description: Has no effect, and gets a warning
        type: boolean
        default: false
        update_allowed: true
  template:
    description: The template's text, usually from `get_file`
    type: string
    required: true
    update_allowed: true
  timeout:
    description: Has no effect, and gets a warning
    type: integer
    update_allowed: true
  parameters:
    description: The template's parameters
    type: map
    default: {}
    update_allowed: true
attributes:
  stack_name:
    description: The nested stack's name
    type: string
  outputs:
    description: The template's outputs
    type: map
