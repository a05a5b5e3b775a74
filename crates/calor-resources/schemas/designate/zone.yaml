name: OS::Designate::Zone
description: A DNS zone
properties:
  name:
    type: string
    required: true
    constraints:
      - length: {max: 255}
  ttl:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 1, max: 2147483647}
  description:
    type: string
    update_allowed: true
    constraints:
      - length: {max: 160}
  email: {type: string, update_allowed: true}
  type:
    type: string
    default: PRIMARY
    constraints:
      - allowed_values: [PRIMARY, SECONDARY]
  masters:
    type: list
    support: deprecated
    update_allowed: true
    formerly: [primaries]
  primaries:
    description: The old name of `masters`
    type: list
    update_allowed: true
    dropped: true
  attributes: {type: map}
attributes:
  serial: {type: string, volatile: true}
