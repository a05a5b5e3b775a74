- step: create
  resources:
    event: {type: OS::Aodh::EventAlarm, properties: {event_type: compute.instance.*, severity: critical}}
    scraped: {type: OS::Aodh::PrometheusAlarm, properties: {query: up, threshold: 1, comparison_operator: lt, description: Down}}
    either:
      type: OS::Aodh::CompositeAlarm
      properties:
        composite_rule: {operator: or, rules: [{type: prometheus, query: a, threshold: 1}, {type: prometheus, query: b, threshold: 2}]}
    balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
    pool: {type: OS::Octavia::Pool, properties: {loadbalancer: {get_resource: balancer}, protocol: TCP, lb_algorithm: SOURCE_IP}}
    health: {type: OS::Aodh::LBMemberHealthAlarm, properties: {pool: {get_resource: pool}, stack: s, autoscaling_group_id: g}}
  holds:
    alarming alarms/@event: {severity: critical, event_rule: {event_type: compute.instance.*}}
    alarming alarms/@either: {composite_rule: {or: [{query: a}, {query: b}]}}
    alarming alarms/@health: {loadbalancer_member_health_rule: {pool_id: "@pool", stack_id: s}}
  meddle:
    - [alarming, DELETE, alarms/@event]
    - [alarming, PUT, alarms/@scraped, {name: other, type: prometheus, enabled: false, repeat_actions: true, description: Down, prometheus_rule: {query: up, threshold: 7, comparison_operator: lt}}]
  drifts: [event, scraped.enabled, scraped.threshold]
- step: change in place
  resources:
    either:
      properties:
        composite_rule: {operator: and, rules: [{type: prometheus, query: a, threshold: 1}, {type: prometheus, query: c, threshold: 2}]}
  holds:
    alarming alarms/@either: {composite_rule: {or: null, and: [{query: a}, {query: c}]}}
  imports: true
