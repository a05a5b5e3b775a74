heat_template_version: 2021-04-16

description: >
  Servers that know and trust each other, configured by Puppet in three steps.
  Each step ends on every node before the next starts on any.

parameters:
  count:
    type: number
    description: How many nodes to run.
    default: 3
    constraints:
      - range: {min: 1, max: 200}
  image:
    type: string
    description: A Debian or Ubuntu cloud image.
    default: cirros
    constraints:
      - custom_constraint: glance.image
  flavor:
    type: string
    default: m1.small
    constraints:
      - custom_constraint: nova.flavor
  network:
    type: string
    description: A network from which the nodes can reach calor.
    default: private
    constraints:
      - custom_constraint: neutron.network

resources:
  nodes:
    type: OS::Heat::ResourceGroup
    properties:
      count: {get_param: count}
      resource_def:
        type: node.yaml
        properties:
          name: node-%index%
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_param: network}

  names_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: puppet
      options: &through_hiera {enable_hiera: true, enable_facter: false}
      inputs: [{name: members, type: Json}]
      config: {get_file: manifests/names.pp}

  names:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      name: step1-names
      config: {get_resource: names_config}
      servers: {get_attr: [nodes, attributes, server]}
      input_values:
        members: {get_attr: [nodes, member]}

  identity_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: puppet
      options: *through_hiera
      outputs: [{name: public_key}]
      config: {get_file: manifests/identity.pp}

  identity:
    type: OS::Heat::SoftwareDeploymentGroup
    depends_on: names
    properties:
      name: step2-identity
      config: {get_resource: identity_config}
      servers: {get_attr: [nodes, attributes, server]}

  trust_config:
    type: OS::Heat::SoftwareConfig
    properties:
      group: puppet
      options: *through_hiera
      inputs: [{name: public_keys, type: Json}]
      config: {get_file: manifests/trust.pp}

  # Its input makes it wait for step 2, and run again when the cluster grows or shrinks.
  trust:
    type: OS::Heat::SoftwareDeploymentGroup
    properties:
      name: step3-trust
      config: {get_resource: trust_config}
      servers: {get_attr: [nodes, attributes, server]}
      input_values:
        public_keys: {get_attr: [identity, public_key]}

outputs:
  members:
    description: Each node's name and address.
    value: {get_attr: [nodes, member]}
  public_keys:
    description: The key with which each node logs in to the others.
    value: {get_attr: [identity, public_key]}
