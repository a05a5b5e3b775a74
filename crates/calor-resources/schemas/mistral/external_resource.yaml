name: OS::Mistral::ExternalResource
description: Something that workflows create, update and delete
properties:
  actions:
    type: map
    required: true
    schema:
      CREATE:
        type: map
        schema:
          workflow:
            type: string
            required: true
            constraints:
              - custom_constraint: mistral.workflow
          params: {type: map, default: {}}
      UPDATE:
        type: map
        schema:
          workflow:
            type: string
            required: true
            constraints:
              - custom_constraint: mistral.workflow
          params: {type: map, default: {}}
      SUSPEND:
        type: map
        schema:
          workflow:
            type: string
            required: true
            constraints:
              - custom_constraint: mistral.workflow
          params: {type: map, default: {}}
      RESUME:
        type: map
        schema:
          workflow:
            type: string
            required: true
            constraints:
              - custom_constraint: mistral.workflow
          params: {type: map, default: {}}
      DELETE:
        type: map
        schema:
          workflow:
            type: string
            required: true
            constraints:
              - custom_constraint: mistral.workflow
          params: {type: map, default: {}}
  input: {type: map, default: {}, update_allowed: true}
  description: {type: string, default: Heat managed}
  replace_on_change_inputs: {type: list, default: []}
  always_update: {type: boolean, default: false}
attributes:
  output: {type: map}
