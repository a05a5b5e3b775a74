- step: create
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24, allocation_pools: [{start: 10.1.0.100, end: 10.1.0.200}]}}
    group: {type: OS::Neutron::SecurityGroup, properties: {name: ~~-group}}
    any: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
    bare: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, no_fixed_ips: true}}
    fixed:
      type: OS::Neutron::Port
      depends_on: group
      properties:
        network: {get_resource: net}
        fixed_ips: [{subnet_id: {get_resource: subnet}, ip_address: 10.1.0.5}]
        security_groups: [{get_resource: group}]
        allowed_address_pairs: [{ip_address: 10.1.0.6}]
        tags: [a]
  outputs:
    address: [{get_attr: [fixed, fixed_ips, 0, ip_address]}, 10.1.0.5]
    range: [{get_attr: [any, subnets, 0, cidr]}, 10.1.0.0/24]
    network: [{get_attr: [any, network]}, {id: "@net", description: ""}]
  holds:
    any: {fixed_ips: [{subnet_id: "@subnet"}], port_security_enabled: true, security_groups: ["*"]}
    bare: {fixed_ips: []}
    fixed: {fixed_ips: [{ip_address: 10.1.0.5}], security_groups: ["@group"], tags: [a], allowed_address_pairs: [{ip_address: 10.1.0.6}]}
  meddle:
    - [network, PUT, ports/@fixed, {port: {fixed_ips: [{ip_address: 10.1.0.7}], security_groups: []}}]
    - [network, PUT, ports/@bare, {port: {fixed_ips: [{ip_address: 10.1.0.8}]}}]
    - [network, DELETE, ports/@any]
  drifts: [fixed.fixed_ips, fixed.security_groups, bare.no_fixed_ips, any]
- step: update in place, and drop a group that was in use
  resources:
    group: null
    any: {properties: {port_security_enabled: false}}
    bare: {properties: {no_fixed_ips: null}}
    fixed: {depends_on: null, properties: {fixed_ips: [{ip_address: 10.1.0.9}], security_groups: null, allowed_address_pairs: null, tags: [b]}}
  outputs:
    address: [{get_attr: [fixed, fixed_ips, 0, ip_address]}, 10.1.0.9]
  holds:
    any: {port_security_enabled: false, security_groups: []}
    bare: {fixed_ips: [{subnet_id: "@subnet"}]}
    fixed: {fixed_ips: [{ip_address: 10.1.0.9}], security_groups: ["*"], allowed_address_pairs: [], tags: [b]}
- step: replace a port that keeps its address
  resources:
    fixed: {properties: {mac_address: "fa:16:3e:aa:bb:cc"}}
  replaces: [fixed]
  holds:
    fixed: {fixed_ips: [{ip_address: 10.1.0.9}], mac_address: "fa:16:3e:aa:bb:cc"}
