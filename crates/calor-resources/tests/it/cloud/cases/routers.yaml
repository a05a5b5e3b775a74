- step: create
  resources:
    net: {type: OS::Neutron::Net}
    near: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
    far: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.2.0.0/24}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}, tags: [a]}}
    spare: {type: OS::Neutron::Router}
    port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.2.0.9}]}}
    by_subnet: {type: OS::Neutron::RouterInterface, properties: {router_id: {get_resource: router}, subnet_id: {get_resource: near}}}
    by_port: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: spare}, port: {get_resource: port}}}
  outputs:
    id: [{get_resource: by_subnet}, "@router:subnet_id=@near"]
    gateway: [{get_attr: [router, external_gateway_info, enable_snat]}, true]
  holds:
    router: {tags: [a], external_gateway_info: {enable_snat: true}}
    spare: {ports: [{id: "@port"}]}
  meddle:
    - [network, PUT, routers/@router/remove_router_interface, {subnet_id: "@near"}]
    - [network, PUT, routers/@router, {router: {external_gateway_info: {}}}]
  drifts: [by_subnet, router.external_gateway_info]
- step: move the gateway and the subnet to the other router
  resources:
    router: {properties: {external_gateway_info: null, name: ~~-idle}}
    spare: {properties: {external_gateway_info: {network: public}}}
    by_subnet: {properties: {router_id: {get_resource: spare}}}
  replaces: [by_subnet]
  holds:
    router: {name: ~~-idle, external_gateway_info: null, ports: []}
    spare: {external_gateway_info: {enable_snat: true}}
- step: rename an interface
  resources:
    by_subnet: null
    renamed: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: spare}, subnet: {get_resource: near}}}
    spare: {properties: {external_gateway_info: null}}
  holds:
    spare: {ports: [{id: "@port"}, {fixed_ips: [{ip_address: 10.1.0.1}]}]}
