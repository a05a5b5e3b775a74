- step: create
  resources:
    one: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}}
    two: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{network: private}]}}
    ip: {type: OS::Nova::FloatingIP, properties: {pool: public}}
    link: {type: OS::Nova::FloatingIPAssociation, properties: {server_id: {get_resource: one}, floating_ip: {get_resource: ip}}}
  outputs:
    address: [{get_attr: [ip, ip]}, "*"]
    pool: [{get_attr: [ip, pool]}, "*"]
  holds:
    ip: {port_details: {device_id: "@one"}}
  meddle:
    - [network, PUT, floatingips/@ip, {floatingip: {port_id: null}}]
  drifts: [link]
- step: move it, and take another from the only pool
  resources:
    link: {properties: {server_id: {get_resource: two}}}
    spare: {type: OS::Nova::FloatingIP}
  holds:
    ip: {port_details: {device_id: "@two"}}
    spare: {port_id: null, floating_ip_address: "*"}
