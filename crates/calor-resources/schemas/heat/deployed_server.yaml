name: OS::Heat::DeployedServer
description: Stands for a machine made elsewhere, so that software can be deployed to it
snapshot_on_delete: true
properties:
  name: {type: string, update_allowed: true}
  metadata: {type: map, support: deprecated, update_allowed: true}
  software_config_transport:
    type: string
    default: POLL_SERVER_CFN
    update_allowed: true
    constraints:
      - allowed_values: [POLL_SERVER_CFN, POLL_SERVER_HEAT, POLL_TEMP_URL, ZAQAR_MESSAGE]
  deployment_swift_data:
    type: map
    default: {}
    update_allowed: true
    schema:
      container:
        type: string
        constraints:
          - length: {min: 1}
      object:
        type: string
        constraints:
          - length: {min: 1}
attributes:
  name: {type: string}
  os_collect_config: {type: map, volatile: true}
