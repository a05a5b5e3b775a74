name: OS::Heat::Stack
description: A stack of its own, perhaps in another region or cloud
properties:
  context:
    description: Where the stack is made, if not where the outer one is
    type: map
    update_allowed: true
    schema:
      region_name:
        description: The region. A change replaces the stack
        type: string
      credential_secret_id:
        description: The Barbican secret that holds a credential for another cloud or project
        type: string
        update_allowed: true
      ca_cert:
        description: The PEM certificates that are trusted there
        type: string
        update_allowed: true
      insecure:
        description: Whether any certificate is accepted there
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
