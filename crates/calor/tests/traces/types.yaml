node_types:
  Traced:
    derived_from: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: &trace {implementation: trace.py, executor: central_deployment_agent}
        configure: *trace
        start: *trace
        stop: *trace
        delete:
          <<: *trace
          inputs: {seen: {default: {concat: [after-, {get_attribute: [SELF, last]}]}}}
      maintenance:
        backup: {<<: *trace, inputs: {note: {default: plain}}}
  Thorough:
    derived_from: Traced
    interfaces:
      cloudify.interfaces.validation: {create: *trace, delete: *trace}
      cloudify.interfaces.lifecycle: {precreate: *trace, poststart: *trace, prestop: *trace, postdelete: *trace}
      cloudify.interfaces.monitoring: {start: *trace, stop: *trace}

relationships:
  uses:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle: {preconfigure: *trace, establish: *trace, unlink: *trace}
  joins:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle: {postconfigure: *trace, establish: *trace, unlink: *trace}
