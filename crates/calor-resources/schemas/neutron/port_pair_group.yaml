name: OS::Neutron::PortPairGroup
description: Service functions that share one step of a chain
support: unsupported
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  port_pairs:
    type: list
    required: true
    update_allowed: true
    resolve: neutron.port_pair
    items:
      type: string
      constraints:
        - custom_constraint: neutron.port_pair
