name: OS::Octavia::Listener
description: A port on which a load balancer accepts traffic
properties:
  protocol_port:
    type: integer
    required: true
    constraints:
      - range: {min: 1, max: 65535}
  protocol:
    type: string
    required: true
    constraints:
      - allowed_values: [TCP, HTTP, HTTPS, TERMINATED_HTTPS, PROXY, UDP]
  loadbalancer:
    type: string
    required: true
    resolve: octavia.loadbalancer
    constraints:
      - custom_constraint: octavia.loadbalancer
  default_pool:
    type: string
    update_allowed: true
    resolve: octavia.pool
    constraints:
      - custom_constraint: octavia.pool
  name: {type: string, update_allowed: true}
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  description: {type: string, default: '', update_allowed: true}
  default_tls_container_ref: {type: string, update_allowed: true}
  sni_container_refs: {type: list, update_allowed: true}
  connection_limit:
    type: integer
    default: -1
    update_allowed: true
    constraints:
      - range: {min: -1}
  tenant_id: {type: string}
  allowed_cidrs:
    type: list
    update_allowed: true
    items:
      type: string
      constraints:
        - custom_constraint: net_cidr
attributes:
  loadbalancers: {type: list}
  default_pool_id: {type: string, volatile: true}
