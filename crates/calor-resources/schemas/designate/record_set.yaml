name: OS::Designate::RecordSet
description: The DNS records of one name and type
properties:
  name:
    type: string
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
  type:
    type: string
    required: true
    constraints:
      - allowed_values: [A, AAAA, CNAME, MX, SRV, TXT, SPF, NS, PTR, SSHFP, SOA, CAA, CERT, NAPTR]
  records: {type: list, required: true, update_allowed: true}
  zone:
    type: string
    required: true
    resolve: designate.zone
    constraints:
      - custom_constraint: designate.zone
