name: OS::Neutron::ExtraRouteSet
description: Static routes that are added to a router together
properties:
  router:
    type: string
    resolve: neutron.router
    required: true
    constraints:
      - custom_constraint: neutron.router
  routes:
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        destination:
          type: string
          required: true
          constraints:
            - custom_constraint: net_cidr
        nexthop:
          type: string
          required: true
          constraints:
            - custom_constraint: ip_addr
