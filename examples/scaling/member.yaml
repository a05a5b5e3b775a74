heat_template_version: 2021-04-16
description: One web server, and its place in the pool

parameters:
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  subnet: {type: string}
  pool: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties: {network: {get_param: network}, fixed_ips: [{subnet: {get_param: subnet}}]}
  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
  membership:
    type: OS::Octavia::PoolMember
    # It joins once the server is there, and leaves before the server goes.
    depends_on: server
    properties:
      pool: {get_param: pool}
      subnet: {get_param: subnet}
      address: {get_attr: [port, fixed_ips, 0, ip_address]}
      protocol_port: 80

outputs:
  address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
