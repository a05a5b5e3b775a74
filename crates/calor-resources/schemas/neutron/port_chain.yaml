name: OS::Neutron::PortChain
description: Steers traffic through a series of service functions
support: unsupported
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  port_pair_groups:
    type: list
    required: true
    update_allowed: true
    resolve: neutron.port_pair_group
    items:
      type: string
      constraints:
        - custom_constraint: neutron.port_pair_group
  flow_classifiers:
    type: list
    default: []
    update_allowed: true
    resolve: neutron.flow_classifier
    items:
      type: string
      constraints:
        - custom_constraint: neutron.flow_classifier
  chain_parameters: {type: map, default: {correlation: mpls}}
