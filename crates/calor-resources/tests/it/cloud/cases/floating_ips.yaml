- step: create, with nothing to say that the router comes first
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24, allocation_pools: [{start: 10.1.0.2, end: 10.1.0.200}]}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    one: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
    two: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
    three: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
    direct: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, port_id: {get_resource: one}}}
    loose: {type: OS::Neutron::FloatingIP, properties: {floating_network_id: public}}
    link: {type: OS::Neutron::FloatingIPAssociation, properties: {floatingip_id: {get_resource: loose}, port_id: {get_resource: two}}}
  outputs:
    port: [{get_attr: [loose, port_id]}, "@two"]
  holds:
    direct: {port_id: "@one"}
    loose: {port_id: "@two"}
  meddle:
    - [network, PUT, floatingips/@direct, {floatingip: {port_id: null}}]
    - [network, PUT, floatingips/@loose, {floatingip: {port_id: "@three"}}]
  drifts: [direct.port_id, link]
- step: change the addresses that they lead to
  resources:
    one: {properties: {fixed_ips: [{ip_address: 10.1.0.241}]}}
    two: {properties: {fixed_ips: [{ip_address: 10.1.0.242}]}}
  holds:
    direct: {port_id: "@one", fixed_ip_address: 10.1.0.241}
    loose: {port_id: "@two", fixed_ip_address: 10.1.0.242}
- step: update in place
  resources:
    direct: {properties: {port_id: null}}
    link: {properties: {port_id: {get_resource: three}}}
  holds:
    direct: {port_id: null}
    loose: {port_id: "@three"}
- step: rename the association
  resources:
    link: null
    renamed: {type: OS::Neutron::FloatingIPAssociation, properties: {floatingip_id: {get_resource: loose}, port_id: {get_resource: three}}}
  holds:
    loose: {port_id: "@three"}
- step: hand its port to the other address
  resources:
    renamed: null
    direct: {properties: {port_id: {get_resource: three}}}
  holds:
    direct: {port_id: "@three"}
    loose: {port_id: null}
