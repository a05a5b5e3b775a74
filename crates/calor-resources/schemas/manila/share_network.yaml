name: OS::Manila::ShareNetwork
description: The network that share servers attach to
properties:
  name: {type: string, update_allowed: true}
  neutron_network:
    type: string
    update_allowed: true
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
  neutron_subnet:
    type: string
    update_allowed: true
    resolve: neutron.subnet
    constraints:
      - custom_constraint: neutron.subnet
  nova_network: {type: string, support: hidden, update_allowed: true}
  description: {type: string, update_allowed: true}
  security_services:
    type: list
    default: []
    resolve: manila.security_service
    update_allowed: true
    items: {type: string}
attributes:
  segmentation_id: {type: string}
  cidr: {type: string}
  ip_version: {type: string}
  network_type: {type: string}
