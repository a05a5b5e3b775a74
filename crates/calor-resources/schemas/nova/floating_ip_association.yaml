name: OS::Nova::FloatingIPAssociation
description: Points a floating address at a server's first port
support: hidden
properties:
  server_id:
    type: string
    resolve: nova.server
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: nova.server
  floating_ip: {type: string, required: true, update_allowed: true, resolve: neutron.floatingip}
