name: OS::Barbican::RSAContainer
description: Keeps the halves of an RSA key pair together
properties:
  name: {type: string}
  private_key_ref:
    type: string
    constraints:
      - custom_constraint: barbican.secret
  private_key_passphrase_ref:
    type: string
    constraints:
      - custom_constraint: barbican.secret
  public_key_ref:
    type: string
    constraints:
      - custom_constraint: barbican.secret
attributes:
  status: {type: string}
  container_ref: {type: string}
  secret_refs: {type: map}
  consumers: {type: list}
