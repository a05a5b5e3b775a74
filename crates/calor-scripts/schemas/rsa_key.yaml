name: Calor::RSAKey
description: An RSA key pair, made here and kept in the stack's record
properties:
  bits:
    description: The key's size
    type: integer
    default: 2048
    constraints:
      - range: {min: 1024, max: 8192}
attributes:
  private_key: {type: string, description: The private key as PEM}
  public_key: {type: string, description: The public key as a line of authorized_keys}
