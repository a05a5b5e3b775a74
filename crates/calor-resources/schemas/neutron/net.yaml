name: OS::Neutron::Net
description: A virtual layer 2 network
properties:
  name:
    description: Its name in the cloud
    type: string
    update_allowed: true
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
  tenant_id:
    description: The project that owns it
    type: string
  shared:
    description: Whether every project may use it
    type: boolean
    default: false
    update_allowed: true
  dhcp_agent_ids:
    description: The DHCP agents that serve it
    type: list
    update_allowed: true
  port_security_enabled:
    description: Whether new ports filter traffic by default
    type: boolean
    update_allowed: true
  qos_policy:
    description: The name or id of its QoS policy
    type: string
    update_allowed: true
    resolve: neutron.qos_policy
    constraints:
      - custom_constraint: neutron.qos_policy
  dns_domain:
    description: The DNS domain that names are published in
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: dns_domain
  availability_zone_hints:
    description: The zones that it should be served from
    type: list
  tags:
    description: Labels to find it by
    type: list
    update_allowed: true
    items: {type: string}
attributes:
  status:
    description: Its state, such as `ACTIVE`
    type: string
  name:
    description: Its name in the cloud
    type: string
  subnets:
    description: The ids of its subnets
    type: list
  admin_state_up:
    description: Whether it carries traffic
    type: string
  tenant_id:
    description: The project that owns it
    type: string
  port_security_enabled:
    description: Whether new ports filter traffic by default
    type: boolean
  mtu:
    description: The largest packet that it carries, in bytes
    type: integer
  qos_policy_id:
    description: The id of its QoS policy
    type: string
  l2_adjacency:
    description: Whether all its ports share one layer 2 domain
    type: boolean
  segments:
    description: Its segments
    type: list
