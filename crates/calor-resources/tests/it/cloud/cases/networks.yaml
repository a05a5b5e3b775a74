- step: create
  resources:
    net:
      type: OS::Neutron::Net
      properties: {name: ~~-one, tags: [a, b], port_security_enabled: false, value_specs: {description: Ours, mtu: 1400}}
    v4:
      type: OS::Neutron::Subnet
      properties:
        network_id: {get_resource: net}
        cidr: 10.1.0.0/24
        dns_nameservers: [192.0.2.2, 192.0.2.1]
        allocation_pools: [{start: 10.1.0.10, end: 10.1.0.20}]
    v6:
      type: OS::Neutron::Subnet
      properties: {network: {get_resource: net}, cidr: "2001:DB8:0:0::/64", ip_version: 6, gateway_ip: "", enable_dhcp: false}
  outputs:
    name: [{get_attr: [net, name]}, ~~-one]
    description: [{get_attr: [net, show, description]}, Ours]
    gateway: [{get_attr: [v4, gateway_ip]}, 10.1.0.1]
  holds:
    net: {name: ~~-one, tags: [a, b], port_security_enabled: false, description: "Ours [calor-*", mtu: 1400, subnets: ["@v4", "@v6"]}
    v4: {name: ~~-v4-*, dns_nameservers: [192.0.2.2, 192.0.2.1], host_routes: [], tags: []}
    v6: {cidr: "2001:db8::/64", gateway_ip: null}
  meddle:
    - [network, PUT, networks/@net, {network: {name: theirs, mtu: 1300}}]
    - [network, PUT, networks/@net/tags, {tags: [a]}]
    - [network, PUT, subnets/@v4, {subnet: {dns_nameservers: [192.0.2.1, 192.0.2.2]}}]
    - [network, DELETE, subnets/@v6]
  drifts: [net.name, net.value_specs, net.tags, v4.dns_nameservers, v6]
- step: update in place
  resources:
    net: {properties: {name: null, tags: null, port_security_enabled: null, admin_state_up: false, value_specs: {mtu: 1350}}}
    v4: {properties: {dns_nameservers: null, tags: [c], host_routes: [{destination: 10.9.0.0/16, nexthop: 10.1.0.9}]}}
  outputs:
    name: [{get_attr: [net, name]}, ~~-net-*]
    mtu: [{get_attr: [net, mtu]}, 1350]
  holds:
    net: {name: ~~-net-*, tags: [], port_security_enabled: true, admin_state_up: false, description: "[calor-*", mtu: 1350}
    v4: {dns_nameservers: [], tags: [c], host_routes: [{nexthop: 10.1.0.9}]}
- step: replace a subnet that keeps its range
  resources:
    v6: {properties: {gateway_ip: null, enable_dhcp: true, ipv6_address_mode: slaac}}
  replaces: [v6]
  holds:
    net: {subnets: ["@v4", "@v6"]}
    v6: {ipv6_address_mode: slaac}
