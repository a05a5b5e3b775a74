name: OS::Neutron::Segment
description: One layer 2 stretch of a routed network
properties:
  network:
    type: string
    required: true
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
  network_type:
    type: string
    required: true
    constraints:
      - allowed_values: [local, vlan, vxlan, gre, geneve, flat]
  physical_network: {type: string}
  segmentation_id:
    type: integer
    constraints:
      - range: {min: 1}
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
