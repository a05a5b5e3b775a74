name: OS::Neutron::QoSDscpMarkingRule
description: Marks packets with a DSCP value under a QoS policy
properties:
  dscp_mark:
    type: integer
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [0, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32, 34, 36, 38, 40, 46, 48, 56]
  policy:
    type: string
    resolve: neutron.qos_policy
    required: true
    constraints:
      - custom_constraint: neutron.qos_policy
  tenant_id: {type: string}
