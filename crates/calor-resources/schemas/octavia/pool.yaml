name: OS::Octavia::Pool
description: The back ends that share a listener's traffic
properties:
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  description: {type: string, default: '', update_allowed: true}
  session_persistence:
    type: map
    update_allowed: true
    schema:
      type:
        type: string
        required: true
        constraints:
          - allowed_values: [SOURCE_IP, HTTP_COOKIE, APP_COOKIE]
      cookie_name: {type: string}
  name: {type: string, update_allowed: true}
  lb_algorithm:
    type: string
    required: true
    update_allowed: true
    constraints:
      - allowed_values: [ROUND_ROBIN, LEAST_CONNECTIONS, SOURCE_IP, SOURCE_IP_PORT]
  listener:
    type: string
    resolve: octavia.listener
    constraints:
      - custom_constraint: octavia.listener
  loadbalancer:
    type: string
    resolve: octavia.loadbalancer
    constraints:
      - custom_constraint: octavia.loadbalancer
  protocol:
    type: string
    required: true
    constraints:
      - allowed_values: [TCP, HTTP, HTTPS, TERMINATED_HTTPS, PROXY, UDP]
  tls_enabled: {type: boolean, default: false, update_allowed: true}
attributes:
  healthmonitor_id: {type: string, volatile: true}
  listeners: {type: string, volatile: true}
  members: {type: list, volatile: true}
