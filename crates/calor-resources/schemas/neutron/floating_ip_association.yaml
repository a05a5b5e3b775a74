name: OS::Neutron::FloatingIPAssociation
description: Points an existing floating address at a port
properties:
  floatingip_id:
    description: The id of the floating address
    type: string
    required: true
    update_allowed: true
  port_id:
    description: The port that it points at
    type: string
    resolve: neutron.port
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: neutron.port
  fixed_ip_address:
    description: Which of the port's addresses it points at
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: ip_addr
