name: OS::Neutron::ExtraRoute
description: One static route of a router
support: unsupported
properties:
  router_id:
    type: string
    resolve: neutron.router
    required: true
    constraints:
      - custom_constraint: neutron.router
  destination: {type: string, required: true}
  nexthop: {type: string, required: true}
