name: OS::Neutron::RouterInterface
description: Connects a subnet or a port to a router
properties:
  router:
    description: The name or id of the router
    type: string
    required: true
    formerly: [router_id]
    resolve: neutron.router
    constraints:
      - custom_constraint: neutron.router
  router_id:
    description: The old name of `router`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.router
  subnet_id:
    description: The old name of `subnet`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.subnet
  subnet:
    description: The name or id of the subnet whose gateway the router becomes
    type: string
    formerly: [subnet_id]
    resolve: neutron.subnet
    constraints:
      - custom_constraint: neutron.subnet
  port_id:
    description: The old name of `port`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.port
  port:
    description: The name or id of a port to connect instead
    type: string
    formerly: [port_id]
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
