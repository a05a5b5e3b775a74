# Aodh checks these against Gnocchi, or no longer has their type.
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
    one:
      type: OS::Aodh::GnocchiResourcesAlarm
      properties: {metric: cpu, resource_id: a, resource_type: instance, aggregation_method: mean, threshold: 0.5, granularity: 60}
    metrics: {type: OS::Aodh::GnocchiAggregationByMetricsAlarm, properties: {metrics: [a, b], aggregation_method: max, threshold: 1}}
    group:
      type: OS::Aodh::GnocchiAggregationByResourcesAlarm
      properties: {metric: cpu, query: '{"=": {"server_group": "web"}}', resource_type: instance, aggregation_method: mean, threshold: 80}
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
    alarming alarms/@one: {gnocchi_resources_threshold_rule: {resource_id: a, granularity: 60}}
- step: change in place
  resources:
    meter: {properties: {threshold: 60, matching_metadata: null, alarm_actions: null, ok_actions: ["https://hook.example/down"]}}
    metrics: {properties: {metrics: [c]}}
    group: {properties: {enabled: false}}
  holds:
    alarming alarms/@meter:
      alarm_actions: []
      ok_actions: ["https://hook.example/down"]
      time_constraints: [{name: nights}]
      threshold_rule: {threshold: 60.0, query: [{field: source}]}
    alarming alarms/@metrics: {gnocchi_aggregation_by_metrics_threshold_rule: {metrics: [c], aggregation_method: max}}
    alarming alarms/@group: {enabled: false}
  imports: true
