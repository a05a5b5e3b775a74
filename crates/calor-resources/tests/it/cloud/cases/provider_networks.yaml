- step: create
  account: admin
  imports: true
  resources:
    net:
      type: OS::Neutron::ProviderNet
      properties: {network_type: vxlan, segmentation_id: 73101, shared: false, dns_domain: one.example., tags: [a]}
    rack: {type: OS::Neutron::Segment, properties: {network: {get_resource: net}, network_type: vlan, physical_network: physnet1, segmentation_id: 3101, name: rack}}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24, segment: {get_resource: rack}, enable_dhcp: false}}
    plain: {type: OS::Neutron::Net, properties: {dns_domain: two.example.}}
    port: {type: OS::Neutron::Port, properties: {network: {get_resource: plain}, dns_name: db}}
    ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public, dns_name: www, dns_domain: two.example.}}
  outputs:
    first: [{get_attr: [net, segments, 0, segmentation_id]}, 73101]
  holds:
    network networks/@net: {network: {shared: false, dns_domain: one.example., tags: [a], "router:external": false}}
    network segments?network_id=@net: {segments: [{network_type: vxlan, segmentation_id: 73101}, {id: "@rack", name: rack, segmentation_id: 3101}]}
    subnet: {segment_id: "@rack"}
    plain: {dns_domain: two.example.}
    port: {dns_name: db}
  meddle:
    - [network, PUT, segments/@rack, {segment: {name: theirs}}]
    - [network, PUT, networks/@net, {network: {dns_domain: other.example.}}]
    - [network, PUT, ports/@port, {port: {dns_name: theirs}}]
  drifts: [net.dns_domain, port.dns_name, rack.name]
- step: change and clear
  resources:
    net: {properties: {name: ~~-net, dns_domain: null, tags: null}}
    rack: {properties: {name: row, description: Second row}}
    plain: {properties: {dns_domain: null}}
    port: {properties: {dns_name: null}}
  holds:
    network networks/@net: {network: {name: ~~-net, dns_domain: "", tags: []}}
    network segments/@rack: {segment: {name: row, description: "Second row [calor-*"}}
    plain: {dns_domain: ""}
    port: {dns_name: ""}
