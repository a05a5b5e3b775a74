- step: create
  account: admin
  sandbox_only: true
  resources:
    label: {type: OS::Neutron::MeteringLabel, properties: {description: Outbound}}
    rule: {type: OS::Neutron::MeteringRule, properties: {metering_label_id: {get_resource: label}, remote_ip_prefix: 10.0.0.0/8}}
    net: {type: OS::Neutron::Net}
    # This shows in the network's own `shared`, and is no drift.
    open: {type: OS::Neutron::RBACPolicy, properties: {object_type: network, object_id: {get_resource: net}, action: access_as_shared, target_tenant: "*"}}
  outputs:
    description: [{get_attr: [label, description]}, Outbound]
    direction: [{get_attr: [rule, direction]}, ingress]
  holds:
    net: {shared: true}
  meddle:
    - [network, DELETE, metering/metering-label-rules/@rule]
  drifts: [rule]
- step: turn the rule round
  resources:
    rule: {properties: {direction: egress}}
  replaces: [rule]
  holds:
    network metering/metering-label-rules: {metering_label_rules: [{direction: egress}]}
