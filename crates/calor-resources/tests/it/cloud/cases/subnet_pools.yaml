- step: create
  imports: true
  resources:
    scope: {type: OS::Neutron::AddressScope}
    pool:
      type: OS::Neutron::SubnetPool
      properties: {prefixes: [10.64.0.0/24, 10.64.1.0/24], default_prefixlen: 26, address_scope: {get_resource: scope}, tags: [a]}
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, subnetpool: {get_resource: pool}, prefixlen: 27}}
    share:
      type: OS::Neutron::RBACPolicy
      properties: {object_type: network, object_id: {get_resource: net}, action: access_as_shared, target_tenant: aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa}
  outputs:
    range: [{get_attr: [subnet, cidr]}, 10.64.0.0/27]
  holds:
    network subnetpools/@pool: {subnetpool: {prefixes: [10.64.0.0/23], address_scope_id: "@scope", tags: [a]}}
    network rbac-policies?object_id=@net: {rbac_policies: [{id: "@share", target_tenant: aaaa*}]}
  meddle:
    - [network, PUT, subnetpools/@pool, {subnetpool: {default_prefixlen: 28}}]
    - [network, DELETE, rbac-policies/@share]
  drifts: [pool.default_prefixlen, share]
- step: grow the pool, and share with another project
  final: true
  resources:
    scope: {properties: {name: ~~-scope}}
    pool: {properties: {prefixes: [10.64.0.0/23, 10.65.0.0/24], default_prefixlen: null, address_scope: null, default_quota: 512}}
    share: {properties: {target_tenant: bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb}}
  holds:
    network address-scopes/@scope: {address_scope: {name: ~~-scope}}
    network subnetpools/@pool: {subnetpool: {prefixes: [10.64.0.0/23, 10.65.0.0/24], address_scope_id: null, default_quota: 512}}
    network rbac-policies?object_id=@net: {rbac_policies: [{id: "@share", target_tenant: bbbb*}]}
