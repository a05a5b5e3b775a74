name: OS::Neutron::QoSBandwidthLimitRule
description: Caps bandwidth under a QoS policy
properties:
  max_kbps:
    type: integer
    required: true
    update_allowed: true
    constraints:
      - range: {min: 0}
  max_burst_kbps:
    type: integer
    default: 0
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
