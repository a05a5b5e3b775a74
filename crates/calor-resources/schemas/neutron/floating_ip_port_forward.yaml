name: OS::Neutron::FloatingIPPortForward
description: Forwards one TCP or UDP port of a floating address
properties:
  internal_ip_address:
    type: string
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: ip_addr
  internal_port_number:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 1, max: 65535}
  external_port:
    type: integer
    required: true
    update_allowed: true
    constraints:
      - range: {min: 1, max: 65535}
  internal_port:
    type: string
    required: true
    update_allowed: true
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
  protocol:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [tcp, udp, icmp, icmp6, sctp, dccp]
  floating_ip: {type: string, required: true, resolve: neutron.floatingip}
