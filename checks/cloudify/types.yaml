# As much of the base types as Cloudify needs to run the traced blueprints with no network.
plugins:
  script: {executor: central_deployment_agent, install: false}
  default_workflows: {executor: central_deployment_agent, install: false}

node_types:
  cloudify.nodes.Root:
    interfaces:
      cloudify.interfaces.lifecycle: {create: {}, configure: {}, start: {}, stop: {}, delete: {}}
      cloudify.interfaces.monitoring: {start: {}, stop: {}}

relationships:
  cloudify.relationships.depends_on:
    properties: {connection_type: {default: all_to_all}}
    source_interfaces: &link
      cloudify.interfaces.relationship_lifecycle: {preconfigure: {}, postconfigure: {}, establish: {}, unlink: {}}
    target_interfaces: *link
  cloudify.relationships.connected_to: {derived_from: cloudify.relationships.depends_on}
  cloudify.relationships.contained_in: {derived_from: cloudify.relationships.depends_on}

workflows:
  install: default_workflows.cloudify.plugins.workflows.install
  uninstall: default_workflows.cloudify.plugins.workflows.uninstall
  heal:
    mapping: default_workflows.cloudify.plugins.workflows.auto_heal_reinstall_node_subgraph
    parameters: {node_instance_id: {}, force_reinstall: {default: true}}
  execute_operation:
    mapping: default_workflows.cloudify.plugins.workflows.execute_operation
    parameters:
      operation: {}
      operation_kwargs: {default: {}}
      allow_kwargs_override: {default: null}
      run_by_dependency_order: {default: false}
      type_names: {default: []}
      node_ids: {default: []}
      node_instance_ids: {default: []}
