name: OS::Neutron::NetworkGateway
description: Connects networks to gateway devices
properties:
  name: {type: string, update_allowed: true}
  devices:
    type: list
    required: true
    update_allowed: true
    constraints:
      - length: {min: 1}
    items:
      type: map
      schema:
        id: {type: string, required: true}
        interface_name: {type: string, required: true}
  connections:
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        network_id:
          description: The old name of `network`
          type: string
          support: hidden
          dropped: true
          constraints:
            - custom_constraint: neutron.network
        network:
          type: string
          required: true
          formerly: [network_id]
          resolve: neutron.network
          constraints:
            - custom_constraint: neutron.network
        segmentation_type:
          type: string
          default: flat
          constraints:
            - allowed_values: [flat, vlan]
        segmentation_id:
          type: integer
          constraints:
            - range: {min: 0, max: 4094}
attributes:
  default: {type: string}
