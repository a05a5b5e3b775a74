name: OS::Neutron::RouterGateway
description: Sets a router's external network
support: hidden
properties:
  router_id:
    type: string
    resolve: neutron.router
    required: true
    constraints:
      - custom_constraint: neutron.router
  network_id:
    description: The old name of `network`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.network
  network:
    type: string
    formerly: [network_id]
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
