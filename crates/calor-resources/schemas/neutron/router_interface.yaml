name: OS::Neutron::RouterInterface
description: Connects a subnet or a port to a router
properties:
  router:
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
    type: string
    formerly: [port_id]
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
