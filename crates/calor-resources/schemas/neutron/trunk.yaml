name: OS::Neutron::Trunk
description: Carries several networks over one port as VLANs
properties:
  name: {type: string, update_allowed: true}
  port:
    type: string
    required: true
    immutable: true
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
  sub_ports:
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        port:
          type: string
          required: true
          resolve: neutron.port
          constraints:
            - custom_constraint: neutron.port
        segmentation_type:
          type: string
          required: true
          constraints:
            - allowed_values: [vlan]
        segmentation_id:
          type: integer
          required: true
          constraints:
            - range: {min: 1, max: 4094}
  description: {type: string, update_allowed: true}
  admin_state_up: {type: boolean, update_allowed: true}
attributes:
  port_id: {type: string}
