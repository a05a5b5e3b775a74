- step: create
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.4.0.0/24}}
    balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: {get_resource: subnet}, vip_address: 10.4.0.9}}
    listener:
      type: OS::Octavia::Listener
      properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80, allowed_cidrs: [10.4.0.0/24]}
    pool:
      type: OS::Octavia::Pool
      properties:
        listener: {get_resource: listener}
        protocol: HTTP
        lb_algorithm: ROUND_ROBIN
        session_persistence: {type: APP_COOKIE, cookie_name: visit}
    first:
      type: OS::Octavia::PoolMember
      properties: {pool: {get_resource: pool}, address: 10.4.0.21, protocol_port: 8080, subnet: {get_resource: subnet}, tags: [a]}
    second: {type: OS::Neutron::LBaaS::PoolMember, properties: {pool: {get_resource: pool}, address: 10.4.0.22, protocol_port: "8080"}}
    monitor:
      type: OS::Octavia::HealthMonitor
      properties: {pool: {get_resource: pool}, type: HTTP, delay: 5, timeout: 3, max_retries: 2, url_path: /health}
  outputs:
    address: [{get_attr: [balancer, vip_address]}, 10.4.0.9]
    pools: [{get_attr: [balancer, pools]}, [{id: "@pool"}]]
    members: [{get_attr: [pool, members]}, [{id: "@first"}, {id: "@second"}]]
    monitor: [{get_attr: [pool, healthmonitor_id]}, "@monitor"]
  holds:
    load-balancer lbaas/listeners/@listener: {listener: {name: ~~-listener-*, default_pool_id: "@pool", allowed_cidrs: [10.4.0.0/24]}}
    load-balancer lbaas/pools/@pool/members/@second: {member: {protocol_port: 8080, weight: 1, provisioning_status: ACTIVE}}
  meddle:
    - [load-balancer, PUT, lbaas/pools/@pool/members/@first, {member: {weight: 9}}]
  drifts: [first.weight]
- step: change all that can be changed in place
  resources:
    balancer: {properties: {name: ~~-front, description: The way in}}
    listener: {properties: {connection_limit: 500, allowed_cidrs: null}}
    pool: {properties: {lb_algorithm: LEAST_CONNECTIONS, session_persistence: {type: SOURCE_IP}}}
    first: {properties: {weight: 3, tags: [b]}}
    monitor: {properties: {delay: 9, url_path: null}}
  holds:
    load-balancer lbaas/loadbalancers/@balancer: {loadbalancer: {name: ~~-front, description: The way in}}
    load-balancer lbaas/listeners/@listener: {listener: {connection_limit: 500}}
    load-balancer lbaas/pools/@pool: {pool: {lb_algorithm: LEAST_CONNECTIONS, session_persistence: {type: SOURCE_IP, cookie_name: null}}}
    load-balancer lbaas/pools/@pool/members/@first: {member: {weight: 3, tags: [b, calor-*, calor-*]}}
    load-balancer lbaas/healthmonitors/@monitor: {healthmonitor: {delay: 9, url_path: /}}
  meddle:
    - [load-balancer, DELETE, lbaas/pools/@pool/members/@second]
  drifts: [second]
- step: replace a monitor and a member with ones that need their places
  resources:
    pool: {properties: {session_persistence: null}}
    first: {properties: {monitor_port: 8081}}
    monitor: {properties: {type: TCP}}
  replaces: [first, monitor]
  holds:
    load-balancer lbaas/pools/@pool: {pool: {session_persistence: null, healthmonitor_id: "@monitor", members: [{id: "@first"}, {id: "@second"}]}}
- step: replace the listener on its own port
  resources:
    listener: {properties: {protocol: TCP}}
  replaces: [first, listener, monitor, pool, second]
  holds:
    load-balancer lbaas/loadbalancers/@balancer: {loadbalancer: {listeners: [{id: "@listener"}], pools: [{id: "@pool"}]}}
- step: replace the load balancer at its own address
  resources:
    balancer: {properties: {provider: amphora}}
  replaces: [balancer, first, listener, monitor, pool, second]
  outputs:
    address: [{get_attr: [balancer, vip_address]}, 10.4.0.9]
  imports: true
