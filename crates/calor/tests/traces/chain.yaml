# No two operations can run at once, so the whole order is compared.
tosca_definitions_version: cloudify_dsl_1_3
imports: [cloudify/types/types.yaml, types.yaml]
node_templates:
  db: {type: Traced}
  box:
    type: Traced
    relationships: [{type: cloudify.relationships.depends_on, target: db}]
  app:
    type: Thorough
    relationships:
      - {type: cloudify.relationships.contained_in, target: box}
      - {type: joins, target: db}
  proxy:
    type: Traced
    relationships: [{type: uses, target: app}, {type: uses, target: db}]
