name: OS::Neutron::PortPair
description: The ports by which traffic enters and leaves a service function
support: unsupported
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  ingress:
    type: string
    required: true
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
  egress:
    type: string
    required: true
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
  service_function_parameters: {type: map, default: {correlation: null}}
