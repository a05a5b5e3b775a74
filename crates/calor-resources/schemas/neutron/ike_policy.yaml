name: OS::Neutron::IKEPolicy
description: How a VPN's ends agree on keys
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  auth_algorithm:
    description: The hash that proves a packet unchanged
    type: string
    default: sha1
    update_allowed: true
    constraints:
      - allowed_values: [sha1, sha256, sha384, sha512, aes-xcbc, aes-cmac]
  encryption_algorithm:
    description: The cipher
    type: string
    default: aes-128
    update_allowed: true
    constraints:
      - allowed_values: [3des, aes-128, aes-192, aes-256, aes-128-ccm-8, aes-192-ccm-8, aes-256-ccm-8, aes-128-ccm-12,
          aes-192-ccm-12, aes-256-ccm-12, aes-128-ccm-16, aes-192-ccm-16, aes-256-ccm-16, aes-128-gcm-8, aes-192-gcm-8,
          aes-256-gcm-8, aes-128-gcm-12, aes-192-gcm-12, aes-256-gcm-12, aes-128-gcm-16, aes-192-gcm-16, aes-256-gcm-16,
          aes-128-ctr, aes-192-ctr, aes-256-ctr]
  phase1_negotiation_mode:
    description: How the first exchange of IKE version 1 runs
    type: string
    default: main
    constraints:
      - allowed_values: [main]
  lifetime:
    description: How long keys are used before new ones are agreed
    type: map
    update_allowed: true
    schema:
      units:
        description: What `value` counts. Neutron takes only `seconds`
        type: string
        default: seconds
        constraints:
          - allowed_values: [seconds, kilobytes]
      value: {type: integer, default: 3600}
  pfs:
    description: The Diffie-Hellman group for perfect forward secrecy
    type: string
    default: group5
    update_allowed: true
    constraints:
      - allowed_values: [group2, group5, group14, group15, group16, group17, group18, group19, group20, group21,
          group22, group23, group24, group25, group26, group27, group28, group29, group30, group31]
  ike_version:
    description: The version of the protocol
    type: string
    default: v1
    update_allowed: true
    constraints:
      - allowed_values: [v1, v2]
attributes:
  auth_algorithm: {type: string}
  description: {type: string}
  encryption_algorithm: {type: string}
  ike_version: {type: string}
  lifetime: {type: map}
  name: {type: string}
  pfs: {type: string}
  phase1_negotiation_mode: {type: string}
  tenant_id: {type: string}
