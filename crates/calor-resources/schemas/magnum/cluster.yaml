name: OS::Magnum::Cluster
description: A container cluster
properties:
  name: {description: Magnum makes one up if there is none, type: string}
  cluster_template:
    description: The name or id of a cluster template
    type: string
    required: true
    resolve: magnum.cluster_template
    constraints:
      - custom_constraint: magnum.cluster_template
  keypair:
    description: A key pair for its servers, in place of the template's
    type: string
    constraints:
      - custom_constraint: nova.keypair
  node_count:
    description: The workers in its default node group
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 1}
  master_count:
    description: The servers of its control plane. Magnum cannot change it
    type: integer
    default: 1
    update_allowed: true
    constraints:
      - range: {min: 1}
  discovery_url:
    description: Where the members of etcd find each other. Magnum cannot change it
    type: string
    update_allowed: true
  create_timeout:
    description: The minutes that Magnum allows for making it, or 0 for no limit
    type: integer
    default: 60
    update_allowed: true
    constraints:
      - range: {min: 0}
attributes:
  api_address: {description: The URL of its Kubernetes API, type: string}
  stack_id: {description: What Magnum's driver knows it by, type: string}
  coe_version: {description: The version of Kubernetes, type: string}
  master_addresses: {type: list}
  status: {description: Such as `CREATE_COMPLETE`, type: string, volatile: true}
  master_count: {type: integer}
  node_addresses: {description: The workers' addresses, type: list, volatile: true}
  status_reason: {description: Magnum's words about the status, type: string, volatile: true}
  node_count: {description: The workers in all its node groups, type: integer}
  name: {type: string}
  container_version: {type: string}
  discovery_url: {type: string}
  cluster_template_id: {type: string}
  keypair: {type: string}
  create_timeout: {type: integer}
