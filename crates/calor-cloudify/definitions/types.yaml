# The base types, as every release up to 7 has them.
# Only the operations that an install or an uninstall reaches are listed.

plugins:
  cfy_extensions: {executor: central_deployment_agent}
  agent: {executor: central_deployment_agent}
  default_workflows: {executor: central_deployment_agent}
  script: {executor: host_agent}

data_types:
  cloudify.datatypes.AgentConfig:
    properties:
      install_method: {type: string}
      service_name: {type: string, required: false}
      network: {type: string, required: false}
      user: {type: string, required: false}
      key: {type: string, required: false}
      password: {type: string, required: false}
      port: {type: integer, required: false}
      process_management: {required: false}
      min_workers: {type: integer, required: false}
      max_workers: {type: integer, required: false}
      heartbeat: {required: false}
      disable_requiretty: {type: boolean, required: false}
      env: {required: false}
      extra: {required: false}
      executable_temp_path: {type: string, required: false}
      log_level: {type: string, required: false}
      log_max_bytes: {type: integer, required: false}
      log_max_history: {type: integer, required: false}
  cloudify.datatypes.Blueprint:
    properties:
      external_resource: {type: boolean, default: false}
      id: {type: blueprint_id, required: false}
      main_file_name: {type: string, default: blueprint.yaml}
      blueprint_archive: {type: string, default: ''}
      labels: {type: list, required: false}
  cloudify.datatypes.ComponentDeployment:
    properties:
      external_resource: {type: boolean, default: false}
      id: {type: deployment_id, required: false}
      inputs: {type: dict, default: {}}
      logs: {type: boolean, required: false}
      auto_inc_suffix: {type: boolean, required: false}
      labels: {type: list, required: false}
  cloudify.datatypes.Component:
    properties:
      blueprint: {type: cloudify.datatypes.Blueprint}
      deployment: {type: cloudify.datatypes.ComponentDeployment}
      executions_start_args: {type: dict, default: {}}
  cloudify.datatypes.RemoteCloudifyManagerClient:
    properties:
      host: {type: string, required: false}
      port: {type: integer, required: false}
      protocol: {type: string, required: false}
      api_version: {type: string, required: false}
      headers: {type: dict, required: false}
      query_params: {type: dict, required: false}
      cert: {type: string, required: false}
      trust_all: {type: boolean, required: false}
      username: {type: string, required: false}
      password: {type: string, required: false}
      token: {type: string, required: false}
      tenant: {type: string, required: false}
  cloudify.datatypes.SharedResourceDeployment:
    properties:
      id: {type: deployment_id}
  cloudify.datatypes.SharedResource:
    properties:
      deployment: {type: cloudify.datatypes.SharedResourceDeployment}

node_types:
  cloudify.nodes.Root:
    properties:
      use_external_resource: {type: boolean, default: false}
      resource_id: {required: false}
  cloudify.nodes.Compute:
    derived_from: cloudify.nodes.Root
    properties:
      ip: {default: ''}
      os_family: {default: linux}
      agent_config: {type: cloudify.datatypes.AgentConfig, default: {install_method: remote, port: 22, network: default}}
      install_agent: {default: ''}
      cloudify_agent: {default: {}}
  cloudify.nodes.Container: {derived_from: cloudify.nodes.Compute}
  cloudify.nodes.Tier: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Volume: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.FileSystem:
    derived_from: cloudify.nodes.Root
    properties:
      use_external_resource: {type: boolean, default: false}
      partition_type: {type: integer, default: 83}
      fs_type: {type: string}
      fs_mount_path: {type: string}
    interfaces:
      cloudify.interfaces.lifecycle:
        configure:
          implementation: script.script_runner.tasks.run
          inputs:
            script_path: {default: cloudify/fs/mkfs.sh}
  cloudify.nodes.ObjectStorage: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Network: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Subnet: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Port: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.Router: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.LoadBalancer: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.VirtualIP: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.SecurityGroup: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.SoftwareComponent: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.DBMS: {derived_from: cloudify.nodes.SoftwareComponent}
  cloudify.nodes.Database: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.WebServer:
    derived_from: cloudify.nodes.SoftwareComponent
    properties:
      port: {default: 80}
  cloudify.nodes.ApplicationServer: {derived_from: cloudify.nodes.SoftwareComponent}
  cloudify.nodes.MessageBusServer: {derived_from: cloudify.nodes.SoftwareComponent}
  cloudify.nodes.ApplicationModule: {derived_from: cloudify.nodes.Root}
  cloudify.nodes.CloudifyManager:
    derived_from: cloudify.nodes.SoftwareComponent
    properties:
      cloudify: {default: {resources_prefix: '', cloudify_agent: {min_workers: 2, max_workers: 5, remote_execution_port: 22, user: ubuntu}, workflows: {task_retries: -1, task_retry_interval: 30}, policy_engine: {start_timeout: 30}}}
      cloudify_packages: {}
  cloudify.nodes.Component:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {type: cloudify.datatypes.Component, default: {}}
      client: {type: cloudify.datatypes.RemoteCloudifyManagerClient, default: {}}
      plugins: {type: dict, default: {}}
      secrets: {type: dict, default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.component.upload_blueprint
        configure: cfy_extensions.cloudify_types.component.create
        start: cfy_extensions.cloudify_types.component.execute_start
        stop: cfy_extensions.cloudify_types.component.execute_start
        delete: cfy_extensions.cloudify_types.component.delete
  cloudify.nodes.ServiceComponent: {derived_from: cloudify.nodes.Component}
  cloudify.nodes.SharedResource:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {type: cloudify.datatypes.SharedResource, default: {}}
      client: {type: cloudify.datatypes.RemoteCloudifyManagerClient, default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.shared_resource.connect_deployment
        delete: cfy_extensions.cloudify_types.shared_resource.disconnect_deployment
  cloudify.nodes.Blueprint:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {type: cloudify.datatypes.Blueprint, default: {}}
      client: {type: cloudify.datatypes.RemoteCloudifyManagerClient, default: {}}
      plugins: {type: dict, default: {}}
      secrets: {type: dict, default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.blueprint.upload
        delete: cfy_extensions.cloudify_types.blueprint.delete
  cloudify.nodes.PasswordSecret:
    derived_from: cloudify.nodes.Root
    properties:
      length: {type: integer, default: 8}
      uppercase: {type: integer, default: 0}
      lowercase: {type: integer, default: 0}
      digits: {type: integer, default: 0}
      symbols: {type: integer, default: 0}
      secret_name: {type: string, required: false}
      use_secret_if_exists: {type: boolean, default: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_extensions.cloudify_types.password_secret.create
        delete: cfy_extensions.cloudify_types.password_secret.delete
      cloudify.interfaces.validation:
        create: cfy_extensions.cloudify_types.password_secret.creation_validation

relationships:
  cloudify.relationships.depends_on:
    properties:
      connection_type: {default: all_to_all}
  cloudify.relationships.connected_to: {derived_from: cloudify.relationships.depends_on}
  cloudify.relationships.contained_in: {derived_from: cloudify.relationships.depends_on}
  cloudify.relationships.depends_on_lifecycle_operation:
    derived_from: cloudify.relationships.depends_on
    properties:
      operation: {type: string}
  cloudify.relationships.depends_on_shared_resource:
    derived_from: cloudify.relationships.depends_on
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish:
          implementation: cfy_extensions.cloudify_types.shared_resource.execute_workflow
          inputs:
            workflow_id: {type: string}
        unlink:
          implementation: cfy_extensions.cloudify_types.shared_resource.execute_workflow
          inputs:
            workflow_id: {type: string}
  cloudify.relationships.connected_to_shared_resource:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish:
          implementation: cfy_extensions.cloudify_types.shared_resource.execute_workflow
          inputs:
            workflow_id: {type: string}
        unlink:
          implementation: cfy_extensions.cloudify_types.shared_resource.execute_workflow
          inputs:
            workflow_id: {type: string}
  cloudify.relationships.file_system_depends_on_volume:
    derived_from: cloudify.relationships.depends_on
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        preconfigure:
          implementation: script.script_runner.tasks.run
          inputs:
            script_path: {default: cloudify/fs/fdisk.sh}
            device_name: {default: {get_attribute: [TARGET, device_name]}}
  cloudify.relationships.file_system_contained_in_compute:
    derived_from: cloudify.relationships.contained_in
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish:
          implementation: script.script_runner.tasks.run
          inputs:
            script_path: {default: cloudify/fs/mount.sh}
        unlink:
          implementation: script.script_runner.tasks.run
          inputs:
            script_path: {default: cloudify/fs/unmount.sh}

policy_types:
  cloudify.policies.types.host_failure:
    properties:
      policy_operates_on_group: {default: false}
      is_node_started_before_workflow: {default: true}
      interval_between_workflows: {default: 300}
      service: {default: [service]}
  cloudify.policies.types.threshold:
    properties:
      policy_operates_on_group: {default: false}
      is_node_started_before_workflow: {default: true}
      interval_between_workflows: {default: 300}
      service: {default: service}
      threshold: {}
      upper_bound: {default: true}
      stability_time: {default: 0}
  cloudify.policies.types.ewma_stabilized:
    properties:
      policy_operates_on_group: {default: false}
      is_node_started_before_workflow: {default: true}
      interval_between_workflows: {default: 300}
      service: {default: service}
      threshold: {}
      upper_bound: {default: true}
      stability_time: {default: 0}
      ewma_timeless_r: {default: 0.5}

policy_triggers:
  cloudify.policies.triggers.execute_workflow:
    parameters:
      workflow: {}
      workflow_parameters: {default: {}}
      force: {default: false}
      allow_custom_parameters: {default: false}
      socket_timeout: {default: 1000}
      conn_timeout: {default: 1000}
