name: OS::Neutron::QoSMinimumBandwidthRule
description: Guarantees bandwidth under a QoS policy
properties:
  min_kbps:
    type: integer
    required: true
    update_allowed: true
    constraints:
      - range: {min: 0}
  direction:
    type: string
    default: egress
    update_allowed: true
    constraints:
      - allowed_values: [egress, ingress]
  policy:
    type: string
    resolve: neutron.qos_policy
    required: true
    constraints:
      - custom_constraint: neutron.qos_policy
  tenant_id: {type: string}
