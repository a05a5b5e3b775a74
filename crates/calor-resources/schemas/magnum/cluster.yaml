name: OS::Magnum::Cluster
description: A container cluster
properties:
  name: {type: string}
  cluster_template:
    type: string
    required: true
    resolve: magnum.cluster_template
    constraints:
      - custom_constraint: magnum.cluster_template
  keypair:
    type: string
    constraints:
      - custom_constraint: nova.keypair
  node_count:
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 1}
  master_count:
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 1}
  discovery_url: {type: string, update_allowed: true}
  create_timeout:
    type: integer
    default: 60
    update_allowed: true
    constraints:
      - range: {min: 0}
attributes:
  api_address: {type: string}
  stack_id: {type: string}
  coe_version: {type: string}
  master_addresses: {type: list}
  status: {type: string}
  master_count: {type: integer}
  node_addresses: {type: list}
  status_reason: {type: string}
  node_count: {type: integer}
  name: {type: string}
  container_version: {type: string}
  discovery_url: {type: string}
  cluster_template_id: {type: string}
  keypair: {type: string}
  create_timeout: {type: integer}
