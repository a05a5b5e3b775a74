name: OS::Nova::KeyPair
description: An SSH key that servers can be booted with
properties:
  name:
    description: The name that servers know it by
    type: string
    required: true
    constraints:
      - length: {min: 1, max: 255}
  save_private_key:
    description: Whether to keep the private half of a generated key
    type: boolean
    default: false
  public_key:
    description: The public key; a pair is generated if unset
    type: string
  type:
    description: The kind of key
    type: string
    constraints:
      - allowed_values: [ssh, x509]
  user:
    description: The name or id of the user who owns it
    type: string
    resolve: keystone.user
    constraints:
      - custom_constraint: keystone.user
attributes:
  public_key:
    description: The public key
    type: string
  private_key:
    description: The private key, if it was generated and kept
    type: string
    volatile: true
