name: OS::Neutron::ProviderNet
description: A network that maps onto a physical one
properties:
  name: {type: string, update_allowed: true}
  network_type:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [local, vlan, vxlan, gre, geneve, flat]
  physical_network: {type: string, update_allowed: true}
  segmentation_id: {type: string, update_allowed: true}
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  shared: {type: boolean, default: true, update_allowed: true}
  port_security_enabled: {type: boolean, update_allowed: true}
  router_external: {type: boolean, default: false, update_allowed: true}
  tags:
    type: list
    update_allowed: true
    items: {type: string}
  dns_domain:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: dns_domain
  availability_zone_hints: {type: list, update_allowed: true}
  tenant_id: {type: string}
attributes:
  status: {type: string}
  subnets: {type: list}
  segments: {type: list}
