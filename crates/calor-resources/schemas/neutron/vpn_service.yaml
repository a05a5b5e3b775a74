name: OS::Neutron::VPNService
description: The local end of VPN tunnels, on a router
properties:
  name: {type: string, update_allowed: true}
  description: {description: At most 221 characters, type: string, update_allowed: true}
  admin_state_up:
    description: Whether its tunnels may carry traffic
    type: boolean
    default: true
    update_allowed: true
  subnet_id:
    description: The old name of `subnet`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.subnet
  subnet:
    description: The name or id of the local subnet. The router must have an interface on it
    type: string
    required: true
    formerly: [subnet_id]
    resolve: neutron.subnet
    constraints:
      - custom_constraint: neutron.subnet
  router_id:
    description: The old name of `router`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.router
  router:
    description: The name or id of a router that has a gateway
    type: string
    required: true
    formerly: [router_id]
    resolve: neutron.router
    constraints:
      - custom_constraint: neutron.router
attributes:
  admin_state_up: {type: string}
  description: {type: string}
  name: {type: string}
  router_id: {type: string}
  status: {description: It is `PENDING_CREATE` until the service has a connection, type: string, volatile: true}
  subnet_id: {type: string}
  tenant_id: {type: string}
