- step: create
  account: admin
  imports: true
  resources:
    gold: {type: OS::Neutron::QoSPolicy, properties: {description: Fast}}
    limit: {type: OS::Neutron::QoSBandwidthLimitRule, properties: {policy: {get_resource: gold}, max_kbps: 3000}}
    inbound: {type: OS::Neutron::QoSBandwidthLimitRule, properties: {policy: {get_resource: gold}, max_kbps: 4000, direction: ingress}}
    mark: {type: OS::Neutron::QoSDscpMarkingRule, properties: {policy: {get_resource: gold}, dscp_mark: 16}}
    floor: {type: OS::Neutron::QoSPolicy}
    least: {type: OS::Neutron::QoSMinimumBandwidthRule, properties: {policy: {get_resource: floor}, min_kbps: 100}}
    packets: {type: OS::Neutron::QoSMinimumPacketRateRule, properties: {policy: {get_resource: floor}, min_kpps: 5}}
    # Neutron lets a port have only the rules that its driver can enforce.
    bare: {type: OS::Neutron::QoSPolicy}
    net: {type: OS::Neutron::Net, properties: {qos_policy: {get_resource: bare}}}
    port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
  outputs:
    rules: [{get_attr: [floor, rules]}, [{min_kbps: 100}, {min_kpps: 5}]]
  holds:
    network qos/policies/@gold: {policy: {rules: [{max_kbps: 3000, direction: egress}, {max_kbps: 4000}, {dscp_mark: 16}]}}
    net: {qos_policy_id: "@bare"}
  meddle:
    - [network, PUT, qos/policies/@gold/bandwidth_limit_rules/@limit, {bandwidth_limit_rule: {max_kbps: 1}}]
    - [network, DELETE, qos/policies/@gold/dscp_marking_rules/@mark]
    - [network, PUT, networks/@net, {network: {qos_policy_id: null}}]
  drifts: [limit.max_kbps, mark, net.qos_policy]
- step: change the rules, and move a policy to the port
  resources:
    gold: {properties: {name: ~~-gold, description: null}}
    limit: {properties: {max_kbps: 5000, max_burst_kbps: 500}}
    mark: {properties: {dscp_mark: 18}}
    least: {properties: {min_kbps: 200}}
    packets: {properties: {min_kpps: 6}}
    inbound: null
    renamed: {type: OS::Neutron::QoSBandwidthLimitRule, properties: {policy: {get_resource: gold}, max_kbps: 4500, direction: ingress}}
    net: {properties: {qos_policy: null}}
    port: {properties: {qos_policy: {get_resource: bare}}}
  outputs:
    policy: [{get_attr: [port, qos_policy_id]}, "@bare"]
  holds:
    network qos/policies/@gold: {policy: {name: ~~-gold, rules: [{max_kbps: 5000, max_burst_kbps: 500}, {max_kbps: 4500}, {dscp_mark: 18}]}}
    network qos/policies/@floor: {policy: {rules: [{min_kbps: 200}, {min_kpps: 6}]}}
    net: {qos_policy_id: null}
