name: OS::Heat::StructuredDeployments
description: The old name of `OS::Heat::StructuredDeploymentGroup`
support: hidden
any_attribute: true
properties:
  servers: {type: map, required: true, update_allowed: true}
  config: {type: string, update_allowed: true}
  input_values: {type: map, update_allowed: true}
  actions:
    type: list
    default: [CREATE, UPDATE]
    update_allowed: true
    constraints:
      - allowed_values: [CREATE, UPDATE, DELETE, SUSPEND, RESUME]
  signal_transport:
    type: string
    default: CFN_SIGNAL
    constraints:
      - allowed_values: [CFN_SIGNAL, TEMP_URL_SIGNAL, HEAT_SIGNAL, NO_SIGNAL, ZAQAR_SIGNAL]
  name: {type: string, update_allowed: true}
  input_key: {type: string, default: get_input}
  input_values_validate:
    type: string
    default: LAX
    constraints:
      - allowed_values: [LAX, STRICT]
attributes:
  deploy_stdouts: {type: map}
  deploy_stderrs: {type: map}
  deploy_status_codes: {type: map}
update_policy:
  rolling_update:
    type: map
    schema:
      max_batch_size:
        type: integer
        default: 1
        constraints:
          - range: {min: 1}
      pause_time:
        type: number
        default: 0
        constraints:
          - range: {min: 0}
  batch_create:
    type: map
    schema:
      max_batch_size:
        type: integer
        default: 1
        constraints:
          - range: {min: 1}
      pause_time:
        type: number
        default: 0
        constraints:
          - range: {min: 0}
