name: OS::Neutron::Router
description: Routes between subnets and to an external network
properties:
  name: {type: string, update_allowed: true}
  external_gateway_info:
    type: map
    update_allowed: true
    schema:
      network:
        type: string
        required: true
        update_allowed: true
        resolve: neutron.network
      enable_snat: {type: boolean, update_allowed: true}
      external_fixed_ips:
        type: list
        update_allowed: true
        items:
          type: map
          schema:
            ip_address:
              type: string
              constraints:
                - custom_constraint: ip_addr
            subnet:
              type: string
              resolve: neutron.subnet
              constraints:
                - custom_constraint: neutron.subnet
  value_specs: {type: map, default: {}, update_allowed: true}
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  l3_agent_id: {type: string, support: hidden, update_allowed: true, dropped: true}
  l3_agent_ids:
    type: list
    update_allowed: true
    append: {from: l3_agent_id}
    items: {type: string}
  distributed: {type: boolean}
  ha: {type: boolean}
  availability_zone_hints: {type: list, update_allowed: true}
  tags:
    type: list
    update_allowed: true
    items: {type: string}
  tenant_id: {type: string}
attributes:
  status: {type: string}
  external_gateway_info: {type: map}
  name: {type: string}
  admin_state_up: {type: string}
  tenant_id: {type: string}
