name: OS::Ironic::Port
description: A network card of a bare-metal node
properties:
  node:
    type: string
    required: true
    update_allowed: true
    resolve: ironic.node
    constraints:
      - custom_constraint: ironic.node
  address: {type: string, required: true, update_allowed: true}
  portgroup:
    type: string
    update_allowed: true
    resolve: ironic.portgroup
    constraints:
      - custom_constraint: ironic.portgroup
  local_link_connection: {type: map, update_allowed: true}
  pxe_enabled: {type: boolean, update_allowed: true}
  physical_network: {type: string, update_allowed: true}
  extra: {type: map, update_allowed: true}
  is_smartnic: {type: boolean, update_allowed: true}
attributes:
  address: {type: string}
  node_uuid: {type: string}
  portgroup_uuid: {type: string}
  local_link_connection: {type: map}
  pxe_enabled: {type: boolean}
  physical_network: {type: string}
  internal_info: {type: map}
  extra: {type: map}
  is_smartnic: {type: boolean}
