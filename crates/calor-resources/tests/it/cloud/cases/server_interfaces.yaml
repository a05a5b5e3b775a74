- step: create with every form of entry
  resources:
    net: {type: OS::Neutron::Net, properties: {name: ~~-net}}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24, allocation_pools: [{start: 10.1.0.100, end: 10.1.0.200}]}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    interface: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.1.0.7}]}}
    public: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    server:
      type: OS::Nova::Server
      properties:
        image: cirros
        flavor: m1.tiny
        networks:
          - {uuid: {get_resource: net}, fixed_ip: 10.1.0.5}
          - {subnet: {get_resource: subnet}, fixed_ip: 10.1.0.6, port_extra_properties: {allowed_address_pairs: [{ip_address: 10.1.0.50}]}}
          - {port: {get_resource: port}, floating_ip: {get_resource: public}}
  outputs:
    by_id: [{contains: [10.1.0.5, {get_attr: [server, networks, {get_resource: net}]}]}, true]
    detail: [{get_attr: [server, addresses, ~~-net, 0, version]}, 4]
  holds:
    public: {port_id: "@port"}
    server:
      ports:
        - {id: "@port"}
        - {fixed_ips: [{ip_address: 10.1.0.5}]}
        - {fixed_ips: [{ip_address: 10.1.0.6}], name: server-port-*, allowed_address_pairs: [{ip_address: 10.1.0.50}]}
  meddle:
    - [compute, DELETE, servers/@server/os-interface/@port]
  drifts: [server.networks]
- step: replace the server, which keeps every address
  resources:
    server: {properties: {user_data: new}}
  replaces: [server]
  holds:
    public: {port_id: "@port"}
    server: {ports: [{id: "@port"}, {fixed_ips: [{ip_address: 10.1.0.5}]}, {fixed_ips: [{ip_address: 10.1.0.6}]}]}
- step: change the interfaces in place
  resources:
    server:
      properties:
        networks:
          - {network: {get_resource: net}}
          - {subnet: {get_resource: subnet}, fixed_ip: 10.1.0.6, floating_ip: {get_resource: public}}
          - {network: {get_resource: net}, fixed_ip: 10.1.0.8}
  holds:
    port: {device_id: ""}
    public: {fixed_ip_address: 10.1.0.6}
    server: {ports: [{fixed_ips: [{ip_address: 10.1.0.6}], allowed_address_pairs: []}, {fixed_ips: [{ip_address: 10.1.0.8}]}, {network_id: "@net"}]}
- step: take them all away
  resources:
    server: {properties: {networks: [{allocate_network: none}]}}
  outputs:
    networks: [{get_attr: [server, first_address]}, ""]
  holds:
    public: {port_id: null}
    server: {ports: []}
