- step: create
  account: admin
  imports: true
  resources:
    red: {type: OS::Keystone::Project}
    blue: {type: OS::Keystone::Project}
    open: {type: OS::Nova::Flavor, properties: {name: ~~-open, flavorid: ~~-1, ram: 64, vcpus: 1, extra_specs: {"lab:a": 1, "lab:b": x}}}
    own: {type: OS::Nova::Flavor, properties: {ram: 64, vcpus: 1, swap: 8, ephemeral: 1, rxtx_factor: 2, is_public: false, tenants: [{get_resource: red}]}}
    rack: {type: OS::Nova::HostAggregate, properties: {name: ~~-rack, hosts: [$HOST], metadata: {ssd: true, row: 1}}}
    zone: {type: OS::Nova::HostAggregate, properties: {name: ~~-zone, availability_zone: ~~-east}}
  outputs:
    id: [{get_resource: open}, ~~-1]
    specs: [{get_attr: [open, extra_specs]}, {"lab:a": "1"}]
    public: [{get_attr: [own, is_public]}, false]
  holds:
    compute flavors/@own: {flavor: {swap: 8, "OS-FLV-EXT-DATA:ephemeral": 1}}
    compute flavors/@own/os-flavor-access: {flavor_access: [{tenant_id: "@red"}]}
    compute os-aggregates/@rack: {aggregate: {hosts: [$HOST], metadata: {ssd: "True", row: "1"}}}
  meddle:
    - [compute, DELETE, "flavors/@open/os-extra_specs/lab:a"]
    - [compute, POST, flavors/@own/action, {addTenantAccess: {tenant: "@blue"}}]
    - [compute, POST, os-aggregates/@rack/action, {remove_host: {host: $HOST}}]
  drifts: [open.extra_specs, own.tenants, rack.hosts]
- step: change in place
  resources:
    open: {properties: {extra_specs: {"lab:a": 2}}}
    own: {properties: {tenants: [{get_resource: blue}]}}
    rack: {properties: {metadata: {row: 2}}}
    zone: {properties: {name: ~~-west, availability_zone: ~~-west}}
  outputs:
    specs: [{get_attr: [open, extra_specs]}, {"lab:a": "2", "lab:b": null}]
  holds:
    compute flavors/@own/os-flavor-access: {flavor_access: [{tenant_id: "@blue"}]}
    compute os-aggregates/@rack: {aggregate: {metadata: {ssd: null, row: "2"}}}
    compute os-aggregates/@zone: {aggregate: {name: ~~-west, availability_zone: ~~-west}}
- step: replace a flavor under its name and id
  resources:
    open: {properties: {ram: 128}}
  replaces: [open]
  holds:
    compute flavors/~~-1: {flavor: {name: ~~-open, ram: 128}}
