name: OS::Nova::KeyPair
description: An SSH key that servers can be booted with
properties:
  name:
    type: string
    required: true
    constraints:
      - length: {min: 1, max: 255}
  save_private_key: {type: boolean, default: false}
  public_key: {type: string}
  type:
    type: string
    constraints:
      - allowed_values: [ssh, x509]
  user:
    type: string
    resolve: keystone.user
    constraints:
      - custom_constraint: keystone.user
attributes:
  public_key: {type: string}
  private_key: {type: string, volatile: true}
