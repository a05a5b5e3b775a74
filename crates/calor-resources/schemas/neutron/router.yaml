name: OS::Neutron::Router
description: Routes between subnets and to an external network
properties:
  name:
    description: Its name in the cloud
    type: string
    update_allowed: true
  external_gateway_info:
    description: Its connection to an external network
    type: map
    update_allowed: true
    schema:
      network:
        description: The name or id of the external network
        type: string
        required: true
        update_allowed: true
        resolve: neutron.network
      enable_snat:
        description: Whether outgoing traffic takes the router's address
        type: boolean
        update_allowed: true
      external_fixed_ips:
        description: Its addresses on the external network
        type: list
        update_allowed: true
        items:
          type: map
          schema:
            ip_address:
              description: The address to ask for
              type: string
              constraints:
                - custom_constraint: ip_addr
            subnet:
              description: The name or id of the subnet to take an address from
              type: string
              resolve: neutron.subnet
              constraints:
                - custom_constraint: neutron.subnet
  value_specs:
    description: Further fields for the request, passed on as they are
    type: map
    default: {}
    update_allowed: true
  admin_state_up:
    description: Whether it carries traffic
    type: boolean
    default: true
    update_allowed: true
  l3_agent_id:
    description: The old way to give one of `l3_agent_ids`
    type: string
    support: hidden
    update_allowed: true
    dropped: true
  l3_agent_ids:
    description: The L3 agents that run it
    type: list
    update_allowed: true
    append: {from: l3_agent_id}
    items: {type: string}
  distributed:
    description: Whether it runs on every compute host
    type: boolean
  ha:
    description: Whether it has standby copies
    type: boolean
  availability_zone_hints:
    description: The zones that it should be served from
    type: list
    update_allowed: true
  tags:
    description: Labels to find it by
    type: list
    update_allowed: true
    items: {type: string}
  tenant_id:
    description: The project that owns it
    type: string
attributes:
  status:
    description: Its state, such as `ACTIVE`
    type: string
  external_gateway_info:
    description: Its connection to an external network
    type: map
  name:
    description: Its name in the cloud
    type: string
  admin_state_up:
    description: Whether it carries traffic
    type: string
  tenant_id:
    description: The project that owns it
    type: string
