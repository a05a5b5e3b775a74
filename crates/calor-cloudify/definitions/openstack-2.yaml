# The OpenStack plug-in, versions 1 and 2.
# Only the operations that an install or an uninstall reaches are listed.

dsl_definitions:
  common: &common
    use_external_resource: {type: boolean, default: false}
    create_if_missing: {type: boolean, default: false}
    resource_id: {type: string, default: ''}
    openstack_config: {type: cloudify.openstack.types.configuration, default: {}}

plugins:
  openstack: {executor: central_deployment_agent}

data_types:
  cloudify.openstack.types.custom_configuration:
    properties:
      nova_client: {required: false}
      neutron_client: {required: false}
      keystone_client: {required: false}
      cinder_client: {required: false}
      glance_client: {required: false}
  cloudify.openstack.types.logging.groups:
    properties:
      nova: {type: string, required: false}
      neutron: {type: string, required: false}
      cinder: {type: string, required: false}
      keystone: {type: string, required: false}
      glance: {type: string, required: false}
  cloudify.openstack.types.logging:
    properties:
      use_cfy_logger: {type: boolean, default: true}
      groups: {type: cloudify.openstack.types.logging.groups, required: false}
      loggers: {required: false}
  cloudify.openstack.types.configuration:
    properties:
      username: {type: string, required: false}
      password: {type: string, required: false}
      auth_url: {type: string, required: false}
      tenant_name: {type: string, required: false}
      tenant_id: {type: string, required: false}
      project_id: {type: string, required: false}
      project_name: {type: string, required: false}
      user_domain_name: {type: string, required: false}
      project_domain_name: {type: string, required: false}
      region: {type: string, required: false}
      insecure: {type: boolean, default: false}
      ca_cert: {type: string, required: false}
      nova_url: {type: string, required: false}
      neutron_url: {type: string, required: false}
      custom_configuration: {type: cloudify.openstack.types.custom_configuration, required: false}
      logging: {type: cloudify.openstack.types.logging, required: false}

node_types:
  cloudify.openstack.nodes.Server:
    derived_from: cloudify.nodes.Compute
    properties:
      <<: *common
      server: {default: {}}
      image: {type: string, default: ''}
      flavor: {type: string, default: ''}
      management_network_name: {type: string, required: false}
      use_password: {type: boolean, default: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.nova_plugin.server.create
        start: openstack.nova_plugin.server.start
        stop: openstack.nova_plugin.server.stop
        delete: openstack.nova_plugin.server.delete
  cloudify.openstack.nodes.WindowsServer:
    derived_from: cloudify.openstack.nodes.Server
    properties:
      use_password: {type: boolean, default: true}
      os_family: {type: string, default: windows}
      agent_config: {type: cloudify.datatypes.AgentConfig, default: {port: 5985}}
  cloudify.openstack.nodes.KeyPair:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      keypair: {default: {}}
      private_key_path: {type: string, required: false}
      create_if_missing: {default: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.nova_plugin.keypair.create
        delete: openstack.nova_plugin.keypair.delete
  cloudify.openstack.nodes.Subnet:
    derived_from: cloudify.nodes.Subnet
    properties:
      <<: *common
      subnet: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.subnet.create
        delete: openstack.neutron_plugin.subnet.delete
  cloudify.openstack.nodes.SecurityGroup:
    derived_from: cloudify.nodes.SecurityGroup
    properties:
      <<: *common
      security_group: {default: {}}
      description: {type: string, default: ''}
      rules: {default: []}
      disable_default_egress_rules: {type: boolean, default: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.security_group.create
        delete: openstack.neutron_plugin.security_group.delete
  cloudify.openstack.nodes.Router:
    derived_from: cloudify.nodes.Router
    properties:
      <<: *common
      router: {default: {}}
      external_network: {type: string, default: ''}
      default_to_managers_external_network: {type: boolean, default: true}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.router.create
        delete: openstack.neutron_plugin.router.delete
  cloudify.openstack.nodes.Routes:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      routes: {default: []}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.router.add_routes
        delete: openstack.neutron_plugin.router.delete_routes
  cloudify.openstack.nodes.Port:
    derived_from: cloudify.nodes.Port
    properties:
      <<: *common
      port: {default: {}}
      fixed_ip: {type: string, default: ''}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.port.create
        delete: openstack.neutron_plugin.port.delete
  cloudify.openstack.nodes.Network:
    derived_from: cloudify.nodes.Network
    properties:
      <<: *common
      network: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.network.create
        delete: openstack.neutron_plugin.network.delete
  cloudify.openstack.nodes.FloatingIP:
    derived_from: cloudify.nodes.VirtualIP
    properties:
      <<: *common
      floatingip: {default: {}}
      allow_reallocation: {type: boolean, default: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.floatingip.create
        delete: openstack.neutron_plugin.floatingip.delete
  cloudify.openstack.nodes.RBACPolicy:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      rbac_policy: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.neutron_plugin.rbac_policy.create
        delete: openstack.neutron_plugin.rbac_policy.delete
  cloudify.openstack.nodes.Volume:
    derived_from: cloudify.nodes.Volume
    properties:
      <<: *common
      volume: {default: {}}
      device_name: {type: string, default: auto}
      boot: {type: boolean, required: false}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.cinder_plugin.volume.create
        delete: openstack.cinder_plugin.volume.delete
  cloudify.openstack.nova_net.nodes.FloatingIP:
    derived_from: cloudify.nodes.VirtualIP
    properties:
      <<: *common
      floatingip: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.nova_plugin.floatingip.create
        delete: openstack.nova_plugin.floatingip.delete
  cloudify.openstack.nova_net.nodes.SecurityGroup:
    derived_from: cloudify.nodes.SecurityGroup
    properties:
      <<: *common
      security_group: {default: {}}
      rules: {default: []}
      description: {type: string}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.nova_plugin.security_group.create
        delete: openstack.nova_plugin.security_group.delete
  cloudify.openstack.nodes.Flavor:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      flavor: {default: {}}
      extra_specs: {default: {}}
      tenants: {default: []}
      use_external_resource: {default: false}
      create_if_missing: {default: false}
      resource_id: {default: ''}
      openstack_config: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.nova_plugin.flavor.create
        delete: openstack.nova_plugin.flavor.delete
  cloudify.openstack.nodes.Image:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      image: {default: {}}
      image_url: {type: string, default: ''}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.glance_plugin.image.create
        start: openstack.glance_plugin.image.start
        delete: openstack.glance_plugin.image.delete
  cloudify.openstack.nodes.Project:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      project: {default: {}}
      users: {default: []}
      quota: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.keystone_plugin.project.create
        start: openstack.keystone_plugin.project.start
        delete: openstack.keystone_plugin.project.delete
  cloudify.openstack.nodes.User:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      user: {default: {}}
      use_external_resource: {default: false}
      create_if_missing: {default: false}
      resource_id: {default: ''}
      openstack_config: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.keystone_plugin.user.create
        delete: openstack.keystone_plugin.user.delete
  cloudify.openstack.nodes.HostAggregate:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      aggregate: {default: {}}
      hosts: {required: false}
      metadata: {required: false}
      use_external_resource: {default: false}
      create_if_missing: {default: false}
      resource_id: {default: ''}
      openstack_config: {default: {}}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.nova_plugin.host_aggregate.create
        delete: openstack.nova_plugin.host_aggregate.delete
  cloudify.openstack.nodes.ServerGroup:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      server_group: {default: {}}
      policy: {type: string}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.nova_plugin.server_group.create
        delete: openstack.nova_plugin.server_group.delete

relationships:
  cloudify.openstack.port_connected_to_security_group:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.neutron_plugin.port.connect_security_group
        unlink: openstack.neutron_plugin.port.disconnect_security_group
  cloudify.openstack.subnet_connected_to_router:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        postconfigure: openstack.neutron_plugin.router.connect_subnet
        unlink: openstack.neutron_plugin.router.disconnect_subnet
  cloudify.openstack.server_connected_to_floating_ip:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.nova_plugin.server.connect_floatingip
        unlink: openstack.nova_plugin.server.disconnect_floatingip
  cloudify.openstack.port_connected_to_floating_ip:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.neutron_plugin.floatingip.connect_port
        unlink: openstack.neutron_plugin.floatingip.disconnect_port
  cloudify.openstack.server_connected_to_security_group:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.nova_plugin.server.connect_security_group
        unlink: openstack.nova_plugin.server.disconnect_security_group
  cloudify.openstack.server_connected_to_port:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.neutron_plugin.port.attach
        unlink: openstack.neutron_plugin.port.detach
  cloudify.openstack.server_connected_to_keypair: {derived_from: cloudify.relationships.connected_to}
  cloudify.openstack.port_connected_to_subnet: {derived_from: cloudify.relationships.connected_to}
  cloudify.openstack.volume_attached_to_server:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.nova_plugin.server.attach_volume
        unlink: openstack.nova_plugin.server.detach_volume
  cloudify.openstack.server_connected_to_server_group: {derived_from: cloudify.relationships.connected_to}
  cloudify.openstack.rbac_policy_applied_to: {derived_from: cloudify.relationships.connected_to}
  cloudify.openstack.route_connected_to_router: {derived_from: cloudify.relationships.connected_to}
