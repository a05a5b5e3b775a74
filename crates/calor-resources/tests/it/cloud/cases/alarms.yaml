- step: create
  sandbox_only: true
  resources:
    meter:
      type: OS::Ceilometer::Alarm
      properties:
        meter_name: disk.read.bytes.rate
        threshold: 50
        matching_metadata: {metadata.metering.group: web, tier: 2}
        query: [{field: source, op: ne, value: test}]
        alarm_actions: ["http://hook.example/up", ""]
        time_constraints: [{name: nights, start: "0 23 * * *", duration: 3600}]
    event: {type: OS::Aodh::EventAlarm, properties: {event_type: compute.instance.*, severity: critical}}
    one:
      type: OS::Aodh::GnocchiResourcesAlarm
      properties: {metric: cpu, resource_id: a, resource_type: instance, aggregation_method: mean, threshold: 0.5, granularity: 60}
    metrics: {type: OS::Aodh::GnocchiAggregationByMetricsAlarm, properties: {metrics: [a, b], aggregation_method: max, threshold: 1}}
    group:
      type: OS::Aodh::GnocchiAggregationByResourcesAlarm
      properties: {metric: cpu, query: '{"=": {"server_group": "web"}}', resource_type: instance, aggregation_method: mean, threshold: 80}
    scraped: {type: OS::Aodh::PrometheusAlarm, properties: {query: up, threshold: 1, comparison_operator: lt, description: Down}}
    either:
      type: OS::Aodh::CompositeAlarm
      properties:
        composite_rule: {operator: or, rules: [{type: prometheus, query: a, threshold: 1}, {type: prometheus, query: b, threshold: 2}]}
    balancer: {type: OS::Octavia::LoadBalancer, properties: {vip_subnet: private-subnet}}
    pool: {type: OS::Octavia::Pool, properties: {loadbalancer: {get_resource: balancer}, protocol: TCP, lb_algorithm: SOURCE_IP}}
    health: {type: OS::Aodh::LBMemberHealthAlarm, properties: {pool: {get_resource: pool}, stack: s, autoscaling_group_id: g}}
  holds:
    alarming alarms/@meter:
      name: ~~-meter-*
      repeat_actions: true
      alarm_actions: ["http://hook.example/up"]
      time_constraints: [{name: nights, duration: 3600}]
      threshold_rule:
        threshold: 50.0
        query:
          - {field: source, op: ne, value: test}
          - {field: metadata.user_metadata.group, op: eq, value: web}
          - {field: metadata.user_metadata.tier, op: eq, value: "2"}
    alarming alarms/@event: {severity: critical, event_rule: {event_type: compute.instance.*}}
    alarming alarms/@one: {gnocchi_resources_threshold_rule: {resource_id: a, granularity: 60}}
    alarming alarms/@either: {composite_rule: {or: [{query: a}, {query: b}]}}
    alarming alarms/@health: {loadbalancer_member_health_rule: {pool_id: "@pool", stack_id: s}}
  meddle:
    - [alarming, DELETE, alarms/@event]
    - [alarming, PUT, alarms/@scraped, {name: other, type: prometheus, enabled: false, repeat_actions: true, description: Down, prometheus_rule: {query: up, threshold: 7, comparison_operator: lt}}]
  drifts: [event, scraped.enabled, scraped.threshold]
- step: change in place
  resources:
    meter: {properties: {threshold: 60, matching_metadata: null, alarm_actions: null, ok_actions: ["https://hook.example/down"]}}
    metrics: {properties: {metrics: [c]}}
    group: {properties: {enabled: false}}
    either:
      properties:
        composite_rule: {operator: and, rules: [{type: prometheus, query: a, threshold: 1}, {type: prometheus, query: c, threshold: 2}]}
  holds:
    alarming alarms/@meter:
      alarm_actions: []
      ok_actions: ["https://hook.example/down"]
      time_constraints: [{name: nights}]
      threshold_rule: {threshold: 60.0, query: [{field: source}]}
    alarming alarms/@metrics: {gnocchi_aggregation_by_metrics_threshold_rule: {metrics: [c], aggregation_method: max}}
    alarming alarms/@group: {enabled: false}
    alarming alarms/@either: {composite_rule: {or: null, and: [{query: a}, {query: c}]}}
  imports: true
