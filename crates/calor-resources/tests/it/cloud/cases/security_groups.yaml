- step: create
  resources:
    group:
      type: OS::Neutron::SecurityGroup
      properties:
        description: Web servers
        rules:
          - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 0.0.0.0/0, description: ssh}
          - {protocol: icmp, ethertype: IPv6}
          - {remote_mode: remote_group_id}
    alone:
      type: OS::Neutron::SecurityGroupRule
      properties: {security_group: {get_resource: group}, port_range_min: 80, port_range_max: 80, description: http}
    wide:
      type: OS::Neutron::SecurityGroupRule
      properties: {security_group: {get_resource: group}, protocol: 17, port_range_min: 1, port_range_max: 65535}
  outputs:
    description: [{get_attr: [group, show, description]}, Web servers]
  holds:
    alone: {protocol: tcp, description: "http [calor-*"}
    group:
      security_group_rules:
        - {id: "@alone"}
        - {id: "@wide"}
        - {port_range_min: 22, description: ssh}
        - {remote_group_id: "@group"}
        - {direction: ingress, ethertype: IPv6}
        - {direction: egress, ethertype: IPv4}
        - {direction: egress, ethertype: IPv6}
  meddle:
    - [network, POST, security-group-rules, {security_group_rule: {security_group_id: "@group", direction: ingress, protocol: tcp, port_range_min: 23, port_range_max: 23}}]
    - [network, DELETE, security-group-rules/@alone]
  drifts: [group.rules, alone]
- step: an egress rule displaces the defaults, and rules of their own stay
  resources:
    group:
      properties:
        description: null
        rules: [{direction: egress, protocol: udp}, {protocol: tcp, port_range_min: 22, port_range_max: 22, description: shell}]
    alone: {properties: {description: web}}
  replaces: [alone]
  holds:
    group:
      description: "[calor-*"
      security_group_rules: [{id: "@alone"}, {id: "@wide"}, {direction: egress, protocol: udp}, {description: shell}]
- step: a rule moves into the group, and the defaults return
  resources:
    group: {properties: {rules: [{protocol: tcp, port_range_min: 80, port_range_max: 80}]}}
    alone: null
  holds:
    group:
      security_group_rules: [{id: "@wide"}, {port_range_min: 80}, {direction: egress, ethertype: IPv4}, {direction: egress, ethertype: IPv6}]
