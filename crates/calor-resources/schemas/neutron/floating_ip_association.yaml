name: OS::Neutron::FloatingIPAssociation
description: Points an existing floating address at a port
properties:
  floatingip_id: {type: string, required: true, update_allowed: true}
  port_id:
    type: string
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: neutron.port
  fixed_ip_address:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: ip_addr
