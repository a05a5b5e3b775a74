name: OS::Barbican::Secret
description: A value kept in the key manager
properties:
  name: {type: string}
  payload: {type: string, secret: true}
  secret_type:
    type: string
    default: opaque
    constraints:
      - allowed_values: [symmetric, public, private, certificate, passphrase, opaque]
  payload_content_type:
    type: string
    constraints:
      - allowed_values: [text/plain, application/octet-stream]
  payload_content_encoding:
    type: string
    constraints:
      - allowed_values: [base64]
  expiration:
    type: string
    constraints:
      - custom_constraint: expiration
  algorithm: {type: string}
  bit_length:
    type: integer
    constraints:
      - range: {min: 0}
  mode: {type: string}
attributes:
  status: {type: string}
  decrypted_payload: {type: string}
