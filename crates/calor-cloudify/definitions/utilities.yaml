# The utilities plug-in.
# Only the operations that an install or an uninstall reaches are listed.

plugins:
  cfy_util: {executor: central_deployment_agent}
  cfy_files: {executor: central_deployment_agent}
  cfy_ftp: {executor: central_deployment_agent}
  cloudify_custom_workflow: {executor: central_deployment_agent}
  cloudify_hooks_workflow: {executor: central_deployment_agent}
  cloudinit: {executor: central_deployment_agent}
  configuration: {executor: central_deployment_agent}
  keys: {executor: central_deployment_agent}
  suspend: {executor: central_deployment_agent}
  terminal: {executor: central_deployment_agent}
  rest: {executor: central_deployment_agent}
  scalelist: {executor: central_deployment_agent}
  secrets: {executor: central_deployment_agent}
  lifecycle_operations: {executor: central_deployment_agent}
  resources: {executor: central_deployment_agent}
  iso: {executor: central_deployment_agent}

data_types:
  # The plug-in calls it `Blueprint`, a name that the base types have since taken for a stricter type.
  cloudify.datatypes.ProxiedBlueprint:
    properties:
      external_resource: {default: false}
      id: {type: string, required: false}
      main_file_name: {default: blueprint.yaml}
      blueprint_archive: {default: ''}
  cloudify.datatypes.Deployment:
    properties:
      external_resource: {default: false}
      id: {type: string, required: false}
      inputs: {default: {}}
      outputs: {required: false}
      all_outputs: {type: boolean, default: true}
      logs: {required: false}
  cloudify.datatypes.Node:
    properties:
      id: {type: string}
  cloudify.datatypes.NodeInstance:
    properties:
      node: {type: cloudify.datatypes.Node, required: false}
      id: {type: string, required: false}
  cloudify.datatypes.DeploymentProxy:
    properties:
      blueprint: {type: cloudify.datatypes.ProxiedBlueprint}
      deployment: {type: cloudify.datatypes.Deployment}
      executions_start_args: {default: {}}
      reexecute: {default: false}
  cloudify.datatypes.NodeInstanceProxy:
    properties:
      blueprint: {type: cloudify.datatypes.ProxiedBlueprint}
      deployment: {type: cloudify.datatypes.Deployment}
      executions_start_args: {default: {}}
      reexecute: {default: false}
      node_instance: {type: cloudify.datatypes.NodeInstance}
  cloudify.datatypes.key:
    properties:
      private_key_path: {type: string, required: false}
      public_key_path: {type: string, default: ~/.ssh/id_rsa.pub}
      key_name: {type: string, required: false}
      algorithm: {type: string, default: RSA}
      bits: {type: integer, default: 2048}
      comment: {type: string, required: false}
      passphrase: {type: string, required: false}
      openssh_format: {type: boolean, required: false}
      unvalidated: {required: false}
  cloudify.datatypes.ftp_auth:
    properties:
      user: {default: ''}
      password: {default: ''}
      ip: {default: ''}
      port: {default: 21}
      ignore_host: {default: false}
      tls: {default: false}
  cloudify.datatypes.terminal_auth:
    properties:
      user: {default: ''}
      password: {default: ''}
      ip: {default: ''}
      key_content: {default: ''}
      port: {default: 22}
      store_logs: {default: false}
      promt_check: {default: []}
      warnings: {default: []}
      errors: {default: []}
      criticals: {default: []}
      exit_command: {default: exit}
      smart_device: {default: false}
  cloudify.datatypes.File:
    properties:
      resource_path: {type: string}
      file_path: {type: string}
      owner: {type: string}
      mode: {type: integer}
      template_variables: {required: false}
      use_sudo: {type: boolean, default: false}
      allow_failure: {type: boolean, default: false}

node_types:
  cloudify.nodes.DeploymentProxy:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {type: cloudify.datatypes.DeploymentProxy, default: {}}
      client: {default: {}}
      plugins: {default: []}
      secrets: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_util.cloudify_deployment_proxy.tasks.upload_blueprint
        configure: cfy_util.cloudify_deployment_proxy.tasks.create_deployment
        start: cfy_util.cloudify_deployment_proxy.tasks.execute_start
        stop: cfy_util.cloudify_deployment_proxy.tasks.execute_start
        delete: cfy_util.cloudify_deployment_proxy.tasks.delete_deployment
  cloudify.nodes.NodeInstanceProxy:
    derived_from: cloudify.nodes.DeploymentProxy
    properties:
      resource_config: {type: cloudify.datatypes.NodeInstanceProxy, default: {}}
  cloudify.nodes.CloudInit.CloudConfig:
    derived_from: cloudify.nodes.Root
    properties:
      header: {default: '#cloud-config'}
      encode_base64: {default: false}
      resource_config: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cloudinit.cloudify_cloudinit.tasks.update
        configure: cloudinit.cloudify_cloudinit.tasks.update
        start: cloudinit.cloudify_cloudinit.tasks.update
        stop: cloudinit.cloudify_cloudinit.tasks.update
        delete: cloudinit.cloudify_cloudinit.tasks.delete
  cloudify.nodes.ConfigurationLoader:
    derived_from: cloudify.nodes.ApplicationServer
    properties:
      parameters_json: {default: ''}
    interfaces:
      cloudify.interfaces.lifecycle:
        configure: configuration.cloudify_configuration.tasks.load_configuration
  configuration_loader: {derived_from: cloudify.nodes.ConfigurationLoader}
  cloudify.nodes.keys.RSAKey:
    derived_from: cloudify.nodes.Root
    properties:
      use_secret_store: {type: boolean, default: true}
      use_secrets_if_exist: {type: boolean, default: false}
      key_name: {type: string, required: false}
      resource_config: {type: cloudify.datatypes.key}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: keys.cloudify_ssh_key.operations.create
        delete: keys.cloudify_ssh_key.operations.delete
  cloudify.keys.nodes.RSAKey: {derived_from: cloudify.nodes.keys.RSAKey}
  cloudify.nodes.terminal.Raw:
    derived_from: cloudify.nodes.Root
    properties:
      terminal_auth: {type: cloudify.datatypes.terminal_auth}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: terminal.cloudify_terminal.tasks.run
        configure: terminal.cloudify_terminal.tasks.run
        start: terminal.cloudify_terminal.tasks.run
        stop: terminal.cloudify_terminal.tasks.run
        delete: terminal.cloudify_terminal.tasks.run
  cloudify.terminal.raw: {derived_from: cloudify.nodes.terminal.Raw}
  cloudify.nodes.File:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {type: cloudify.datatypes.File}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_files.cloudify_files.tasks.create
        delete: cfy_files.cloudify_files.tasks.delete
  cloudify.nodes.ftp:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {type: cloudify.datatypes.ftp_auth}
      raw_files: {default: {}}
      files: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: cfy_ftp.cloudify_ftp.tasks.create
        delete: cfy_ftp.cloudify_ftp.tasks.delete
  cloudify.nodes.rest.Requests:
    derived_from: cloudify.nodes.Root
    properties:
      hosts: {default: []}
      host: {default: []}
      port: {type: integer, default: -1}
      ssl: {type: boolean, default: false}
      verify: {default: true}
      cert: {default: null}
      timeout: {default: null}
      proxies: {default: {}}
      params: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: rest.cloudify_rest.tasks.execute
        configure: rest.cloudify_rest.tasks.execute
        start: rest.cloudify_rest.tasks.execute
        stop: rest.cloudify_rest.tasks.execute
        delete: rest.cloudify_rest.tasks.execute
  cloudify.rest.Requests: {derived_from: cloudify.nodes.rest.Requests}
  cloudify.nodes.rest.BunchRequests:
    derived_from: cloudify.nodes.Root
    properties:
      hosts: {default: []}
      host: {default: []}
      port: {type: integer, default: -1}
      ssl: {type: boolean, default: false}
      verify: {default: true}
      cert: {default: null}
      timeout: {default: null}
      proxies: {default: {}}
      params: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: rest.cloudify_rest.tasks.bunch_execute
        configure: rest.cloudify_rest.tasks.bunch_execute
        start: rest.cloudify_rest.tasks.bunch_execute
        stop: rest.cloudify_rest.tasks.bunch_execute
        delete: rest.cloudify_rest.tasks.bunch_execute
  cloudify.rest.BunchRequests: {derived_from: cloudify.nodes.rest.BunchRequests}
  cloudify.nodes.secrets.Writer:
    derived_from: cloudify.nodes.Root
    properties:
      entries: {default: {}}
      do_not_delete: {type: boolean, default: false}
      variant: {type: string, required: false}
      separator: {type: string, required: false}
      logs_secrets: {type: boolean, default: false}
      update_if_exists: {type: boolean, default: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: secrets.cloudify_secrets.tasks.create
        delete: secrets.cloudify_secrets.tasks.delete
  cloudify.nodes.secrets.Reader:
    derived_from: cloudify.nodes.Root
    properties:
      keys: {default: []}
      variant: {type: string, required: false}
      separator: {type: string, required: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: secrets.cloudify_secrets.tasks.read
  cloudify.nodes.resources.List:
    derived_from: cloudify.nodes.Root
    properties:
      resource_config: {default: []}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: resources.cloudify_resources.tasks.create_list
        delete: resources.cloudify_resources.tasks.delete_list
  cloudify.nodes.resources.ListItem:
    derived_from: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: resources.cloudify_resources.tasks.create_list_item
        delete: resources.cloudify_resources.tasks.delete_list_item
  cloudify.nodes.resources.ModifiedIso:
    derived_from: cloudify.nodes.Root
    properties:
      iso_path: {type: string}
      output_iso_path: {type: string, required: false}
      new_directories: {default: []}
      new_files: {default: []}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: iso.cloudify_iso.tasks.modify_iso
        delete: iso.cloudify_iso.tasks.delete_iso

relationships:
  cloudify.relationships.load_from_config:
    derived_from: cloudify.relationships.depends_on
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        preconfigure: configuration.cloudify_configuration.tasks.load_configuration_to_runtime_properties
  load_from_config: {derived_from: cloudify.relationships.load_from_config}
  cloudify.relationships.resources.reserve_list_item:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        preconfigure: resources.cloudify_resources.tasks.reserve_list_item
        unlink: resources.cloudify_resources.tasks.return_list_item
