- step: create
  imports: true
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
    router: {type: OS::Neutron::Router}
    gateway: {type: OS::Neutron::RouterGateway, properties: {router_id: {get_resource: router}, network_id: public}}
    leg: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    one: {type: OS::Neutron::ExtraRoute, properties: {router_id: {get_resource: router}, destination: 10.5.0.0/16, nexthop: 10.1.0.5}}
    set:
      type: OS::Neutron::ExtraRouteSet
      properties:
        router: {get_resource: router}
        routes: [{destination: 10.6.0.0/16, nexthop: 10.1.0.6}, {destination: 10.7.0.0/16, nexthop: 10.1.0.7}]
  outputs:
    one: [{get_resource: one}, "@router:10.5.0.0/16:10.1.0.5"]
    gateway: [{get_resource: gateway}, "@router:*"]
  holds:
    router:
      external_gateway_info: {enable_snat: true}
      routes: [{nexthop: 10.1.0.5}, {nexthop: 10.1.0.6}, {nexthop: 10.1.0.7}]
  meddle:
    - [network, PUT, routers/@router, {router: {external_gateway_info: {}, routes: [{destination: 10.6.0.0/16, nexthop: 10.1.0.6}]}}]
  drifts: [gateway, one, set.routes]
- step: change the set and the single route
  resources:
    one: {properties: {nexthop: 10.1.0.15}}
    set: {properties: {routes: [{destination: 10.6.0.0/16, nexthop: 10.1.0.6}, {destination: 10.8.0.0/16, nexthop: 10.1.0.8}]}}
  replaces: [one]
  holds:
    router: {routes: [{nexthop: 10.1.0.15}, {nexthop: 10.1.0.6}, {nexthop: 10.1.0.8}]}
- step: rename the set, and drop the gateway
  final: true
  resources:
    gateway: null
    set: null
    renamed:
      type: OS::Neutron::ExtraRouteSet
      properties: {router: {get_resource: router}, routes: [{destination: 10.6.0.0/16, nexthop: 10.1.0.6}]}
  holds:
    router: {external_gateway_info: null, routes: [{nexthop: 10.1.0.15}, {nexthop: 10.1.0.6}]}
