# The copies run at once, so each instance's own order is compared, with what it sees of the others.
tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, types.yaml]
node_templates:
  db: {type: Traced}
  disk: {type: Traced}
  box:
    type: Traced
    relationships: [{type: uses, target: disk}]
  app:
    type: Traced
    capabilities: {scalable: {properties: {default_instances: 2}}}
    relationships:
      - {type: cloudify.relationships.contained_in, target: box}
      - {type: joins, target: db}
  proxy:
    type: Traced
    relationships: [{type: uses, target: app}]
groups:
  unit: {members: [disk, box]}
policies:
  three: {type: cloudify.policies.scaling, targets: [unit], properties: {default_instances: 3}}
