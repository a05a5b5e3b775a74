name: OS::Neutron::FlowClassifier
description: Picks the traffic that enters a port chain
support: unsupported
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  protocol:
    type: string
    constraints:
      - allowed_values: [tcp, udp, icmp]
  ethertype:
    type: string
    default: IPv4
    constraints:
      - allowed_values: [IPv4, IPv6]
  source_ip_prefix:
    type: string
    constraints:
      - custom_constraint: net_cidr
  destination_ip_prefix:
    type: string
    constraints:
      - custom_constraint: net_cidr
  source_port_range_min:
    type: integer
    constraints:
      - range: {min: 1, max: 65535}
  source_port_range_max:
    type: integer
    constraints:
      - range: {min: 1, max: 65535}
  destination_port_range_min:
    type: integer
    constraints:
      - range: {min: 1, max: 65535}
  destination_port_range_max:
    type: integer
    constraints:
      - range: {min: 1, max: 65535}
  logical_source_port:
    type: string
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
  logical_destination_port:
    type: string
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
  l7_parameters: {type: map, support: unsupported}
