- step: create
  resources:
    balancer: {type: OS::Neutron::LBaaS::LoadBalancer, properties: {vip_subnet: private-subnet}}
    pool: {type: OS::Neutron::LBaaS::Pool, properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, lb_algorithm: SOURCE_IP}}
    monitor: {type: OS::Neutron::LBaaS::HealthMonitor, properties: {pool: {get_resource: pool}, type: PING, delay: 5, timeout: 3, max_retries: 2}}
    listener:
      type: OS::Neutron::LBaaS::Listener
      properties: {loadbalancer: {get_resource: balancer}, protocol: HTTP, protocol_port: 80, default_pool: {get_resource: pool}}
    moved:
      type: OS::Octavia::L7Policy
      properties: {listener: {get_resource: listener}, action: REDIRECT_TO_URL, redirect_url: "http://new.example/", position: 7}
    barred: {type: OS::Neutron::LBaaS::L7Policy, properties: {listener: {get_resource: listener}, action: REJECT}}
    by_path: {type: OS::Octavia::L7Rule, properties: {l7policy: {get_resource: moved}, type: PATH, compare_type: STARTS_WITH, value: /old}}
    by_header:
      type: OS::Neutron::LBaaS::L7Rule
      properties: {l7policy: {get_resource: barred}, type: HEADER, compare_type: EQUAL_TO, key: X-Robot, value: "yes"}
  outputs:
    rules: [{get_attr: [moved, rules]}, [{id: "@by_path"}]]
    pool: [{get_attr: [listener, default_pool_id]}, "@pool"]
  holds:
    load-balancer lbaas/l7policies/@moved: {l7policy: {action: REDIRECT_TO_URL, redirect_url: "http://new.example/"}}
  meddle:
    - [load-balancer, PUT, lbaas/l7policies/@moved, {l7policy: {action: REJECT}}]
  drifts: [moved.action, moved.redirect_url]
- step: redirect to the pool instead
  resources:
    listener: {properties: {default_pool: null}}
    moved: {properties: {action: REDIRECT_TO_POOL, redirect_url: null, redirect_pool: {get_resource: pool}, position: null}}
    by_path: {properties: {invert: true, value: /new}}
    by_header: {properties: {type: HOST_NAME, key: null, value: old.example}}
  outputs:
    pool: [{get_attr: [listener, default_pool_id]}, null]
  holds:
    load-balancer lbaas/l7policies/@moved: {l7policy: {redirect_pool_id: "@pool", redirect_url: null}}
    load-balancer lbaas/l7policies/@moved/rules/@by_path: {rule: {invert: true, value: /new}}
    load-balancer lbaas/l7policies/@barred/rules/@by_header: {rule: {type: HOST_NAME, key: null}}
  imports: true
