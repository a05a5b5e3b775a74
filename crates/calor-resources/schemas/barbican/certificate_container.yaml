name: OS::Barbican::CertificateContainer
description: Keeps a certificate together with its key and chain
properties:
  name: {type: string}
  certificate_ref:
    type: string
    constraints:
      - custom_constraint: barbican.secret
  private_key_ref:
    type: string
    constraints:
      - custom_constraint: barbican.secret
  private_key_passphrase_ref:
    type: string
    constraints:
      - custom_constraint: barbican.secret
  intermediates_ref:
    type: string
    constraints:
      - custom_constraint: barbican.secret
attributes:
  status: {type: string}
  container_ref: {type: string}
  secret_refs: {type: map}
  consumers: {type: list}
