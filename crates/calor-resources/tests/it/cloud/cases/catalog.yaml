- step: create
  account: admin
  imports: true
  resources:
    east: {type: OS::Keystone::Region, properties: {id: ~~-east, description: East}}
    edge: {type: OS::Keystone::Region, properties: {parent_region: {get_resource: east}}}
    service: {type: OS::Keystone::Service, properties: {type: ~~, enabled: false}}
    url: {type: OS::Keystone::Endpoint, properties: {service: {get_resource: service}, region: {get_resource: east}, interface: public, url: "http://one.example/v1"}}
  outputs:
    id: [{get_resource: east}, ~~-east]
  holds:
    identity regions/@edge: {region: {parent_region_id: ~~-east}}
    identity endpoints/@url: {endpoint: {service_id: "@service", region_id: ~~-east, url: "http://one.example/v1"}}
  meddle:
    - [identity, PATCH, endpoints/@url, {endpoint: {url: "http://theirs.example"}}]
    - [identity, PATCH, regions/@east, {region: {description: theirs}}]
  drifts: [east.description, url.url]
- step: change each
  resources:
    edge: {properties: {description: Edge}}
    service: {properties: {name: ~~-service, description: Ours}}
    url: {properties: {region: {get_resource: edge}, interface: internal, enabled: false}}
  holds:
    identity regions/@edge: {region: {description: "Edge [calor-*"}}
    identity services/@service: {service: {name: ~~-service, description: "Ours [calor-*"}}
    identity endpoints/@url: {endpoint: {region_id: "@edge", interface: internal, enabled: false}}
