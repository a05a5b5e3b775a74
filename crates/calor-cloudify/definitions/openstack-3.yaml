# The OpenStack plug-in, version 3.
# Only the operations that an install or an uninstall reaches are listed.

dsl_definitions:
  common: &common
    use_external_resource: {type: boolean, default: false}
    create_if_missing: {type: boolean, default: false}
    client_config: {type: cloudify.types.openstack.ClientConfig, required: false}

plugins:
  openstack: {executor: central_deployment_agent}

data_types:
  cloudify.types.openstack.logging.Groups:
    properties:
      openstack: {type: string, required: false}
  cloudify.types.openstack.Logging:
    properties:
      use_cfy_logger: {type: boolean, default: true}
      groups: {type: cloudify.types.openstack.logging.Groups, required: false}
      loggers: {required: false}
  cloudify.types.openstack.ClientConfig:
    properties:
      auth_url: {type: string, required: false}
      username: {type: string, required: false}
      password: {type: string, required: false}
      project_name: {type: string, required: false}
      tenant_name: {type: string, required: false}
      region_name: {type: string, required: false}
      user_domain_id: {type: string, required: false}
      project_domain_id: {type: string, required: false}
      user_domain_name: {type: string, required: false}
      project_domain_name: {type: string, required: false}
      logging: {type: cloudify.types.openstack.Logging, required: false}
      insecure: {type: boolean, default: false}
      ca_cert: {type: string, required: false}
      kwargs: {default: {}}
  cloudify.types.openstack.Network:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      admin_state_up: {type: boolean, default: true}
  cloudify.types.openstack.Subnet:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      enable_dhcp: {type: boolean, required: false}
      network_id: {type: string, required: false}
      dns_nameservers: {required: false}
      allocation_pools: {required: false}
      host_routes: {required: false}
      ip_version: {type: string, required: false}
      gateway_ip: {type: string, required: false}
      cidr: {type: string, required: false}
      prefixlen: {type: integer, required: false}
      ipv6_address_mode: {type: string, required: false}
      ipv6_ra_mode: {type: string, required: false}
  cloudify.types.openstack.Port:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      allowed_address_pairs: {default: []}
      device_id: {type: string, required: false}
      device_owner: {type: string, required: false}
      fixed_ips: {required: false}
      network_id: {type: string, required: false}
      security_groups: {required: false}
  cloudify.types.openstack.SecurityGroup:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
  cloudify.types.openstack.Router:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
  cloudify.types.openstack.FloatingIP:
    properties:
      kwargs: {default: {}}
      description: {type: string, required: false}
      id: {type: string, required: false}
      floating_network_id: {type: string, required: false}
      floating_network_name: {type: string, required: false}
      fixed_ip_address: {type: string, required: false}
      floating_ip_address: {type: string, required: false}
      port_id: {type: string, required: false}
      subnet_id: {type: string, required: false}
      dns_domain: {type: string, required: false}
      dns_name: {type: string, required: false}
  cloudify.types.openstack.SecurityGroupRule:
    properties:
      kwargs: {default: {}}
      id: {type: string, required: false}
      remote_group_id: {type: string, required: false}
      protocol: {type: string, required: false}
      direction: {type: string, required: false}
      port_range_min: {type: integer, required: false}
      port_range_max: {type: integer, required: false}
      security_group_id: {type: string, required: false}
      remote_ip_prefix: {type: string, required: false}
  cloudify.types.openstack.RBACPolicy:
    properties:
      id: {type: string, required: false}
      target_tenant: {type: string, required: false}
      object_type: {type: string, required: false}
      object_id: {type: string, required: false}
      action: {type: string, required: false}
  cloudify.types.openstack.Server:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      image_id: {type: string, required: false}
      flavor_id: {type: string, required: false}
      availability_zone: {type: string, required: false}
      user_data: {type: string, required: false}
      metadata: {default: {}}
      security_groups: {default: []}
      networks: {default: []}
      key_name: {type: string, required: false}
  cloudify.types.openstack.HostAggregate:
    properties:
      name: {type: string, default: ''}
      id: {type: string, required: false}
      availability_zone: {type: string, required: false}
  cloudify.types.openstack.ServerGroup:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      policies: {required: false}
  cloudify.types.openstack.KeyPair:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      public_key: {type: string, required: false}
  cloudify.types.openstack.Image:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      container_format: {type: string, required: false}
      disk_format: {type: string, required: false}
      tags: {default: []}
  cloudify.types.openstack.Flavor:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      ram: {type: integer, required: false}
      disk: {type: integer, required: false}
      vcpus: {type: integer, required: false}
  cloudify.types.openstack.User:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      default_project_id: {type: string, required: false}
      domain_id: {type: string, required: false}
      enabled: {type: boolean, required: false}
      password: {type: string, required: false}
      email: {type: string, required: false}
  cloudify.types.openstack.Group:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      domain_id: {type: string, required: false}
  cloudify.types.openstack.Role:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      domain_id: {type: string, required: false}
  cloudify.types.openstack.Project:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      is_domain: {type: boolean, required: false}
      domain_id: {type: string, required: false}
      parent_id: {type: string, required: false}
      tags: {default: []}
  cloudify.types.openstack.Volume:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      project_id: {type: string, required: false}
      size: {type: integer, required: false}
      availability_zone: {type: string, required: false}
      imageRef: {type: string, required: false}
      snapshot_id: {type: string, required: false}
      volume_type: {type: string, required: false}
  cloudify.types.openstack.VolumeType:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      project_id: {type: string, required: false}
      extra_specs: {default: {}}
  cloudify.types.openstack.ZoneType:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      description: {type: string, required: false}
      ttl: {type: integer, required: false}
      email: {type: string}
      type: {type: string, required: false}
      masters: {type: string, required: false}
      attributes: {default: {}}
  cloudify.types.openstack.RecordSetType:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      description: {type: string, required: false}
      ttl: {type: integer, required: false}
      zone_id: {type: string}
      type: {type: string, required: false}
      records: {default: []}
  cloudify.types.openstack.SharedFileSystem:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      size: {type: integer}
      share_proto: {type: string}
      share_type: {type: string, required: false}
      volume_type: {type: string, required: false}
      share_network: {type: string, required: false}
  cloudify.types.openstack.NetworkShare:
    properties:
      kwargs: {default: {}}
      name: {type: string, default: ''}
      id: {type: string, required: false}
      description: {type: string, required: false}
      neutron_net_id: {type: string, required: false}
      neutron_subnet_id: {type: string, required: false}
      availability_zone: {type: string, required: false}

node_types:
  cloudify.nodes.openstack.NetworkBase:
    derived_from: cloudify.nodes.Network
    properties:
      <<: *common
  cloudify.nodes.openstack.Network:
    derived_from: cloudify.nodes.openstack.NetworkBase
    properties:
      resource_config: {type: cloudify.types.openstack.Network}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.network.create
        delete: openstack.openstack_plugin.resources.network.network.delete
  cloudify.nodes.openstack.Subnet:
    derived_from: cloudify.nodes.openstack.NetworkBase
    properties:
      resource_config: {type: cloudify.types.openstack.Subnet}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.subnet.create
        delete: openstack.openstack_plugin.resources.network.subnet.delete
  cloudify.nodes.openstack.Port:
    derived_from: cloudify.nodes.Port
    properties:
      <<: *common
      fixed_ip: {type: string, default: ''}
      resource_config: {type: cloudify.types.openstack.Port}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.port.create
        delete: openstack.openstack_plugin.resources.network.port.delete
  cloudify.nodes.openstack.Router:
    derived_from: cloudify.nodes.Router
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.Router}
      external_network: {type: string, default: ''}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.router.create
        start: openstack.openstack_plugin.resources.network.router.start
        stop: openstack.openstack_plugin.resources.network.router.stop
        delete: openstack.openstack_plugin.resources.network.router.delete
  cloudify.nodes.openstack.FloatingIP:
    derived_from: cloudify.nodes.VirtualIP
    properties:
      <<: *common
      allow_reallocation: {type: boolean, default: false}
      resource_config: {type: cloudify.types.openstack.FloatingIP}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.floating_ip.create
        delete: openstack.openstack_plugin.resources.network.floating_ip.delete
  cloudify.nodes.openstack.SecurityGroup:
    derived_from: cloudify.nodes.SecurityGroup
    properties:
      <<: *common
      disable_default_egress_rules: {type: boolean, default: false}
      security_group_rules: {default: []}
      resource_config: {type: cloudify.types.openstack.SecurityGroup}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.security_group.create
        configure:
          implementation: openstack.openstack_plugin.resources.network.security_group.configure
          inputs:
            security_group_rules: {default: {get_property: [SELF, security_group_rules]}}
        delete: openstack.openstack_plugin.resources.network.security_group.delete
  cloudify.nodes.openstack.SecurityGroupRule:
    derived_from: cloudify.nodes.SecurityGroup
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.SecurityGroupRule}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.security_group_rule.create
        delete: openstack.openstack_plugin.resources.network.security_group_rule.delete
  cloudify.nodes.openstack.RBACPolicy:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.RBACPolicy}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.network.rbac_policy.create
        delete: openstack.openstack_plugin.resources.network.rbac_policy.delete
  cloudify.nodes.openstack.Server:
    derived_from: cloudify.nodes.Compute
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.Server}
      encode_user_data: {type: boolean, default: true}
      use_password: {type: boolean, default: false}
      use_ipv6_ip: {type: boolean, default: false}
      use_public_ip: {type: boolean, default: false}
      image: {type: string, default: ''}
      flavor: {type: string, default: ''}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.compute.server.create
        configure: openstack.openstack_plugin.resources.compute.server.configure
        stop: openstack.openstack_plugin.resources.compute.server.stop
        delete: openstack.openstack_plugin.resources.compute.server.delete
  cloudify.nodes.openstack.WindowsServer:
    derived_from: cloudify.nodes.openstack.Server
    properties:
      os_family: {type: string, default: windows}
      agent_config: {type: cloudify.datatypes.AgentConfig, default: {port: 5985}}
  cloudify.nodes.openstack.ServerGroup:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.ServerGroup}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.compute.server_group.create
        delete: openstack.openstack_plugin.resources.compute.server_group.delete
  cloudify.nodes.openstack.KeyPair:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      private_key: {type: string, required: false}
      resource_config: {type: cloudify.types.openstack.KeyPair}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.compute.keypair.create
        delete: openstack.openstack_plugin.resources.compute.keypair.delete
  cloudify.nodes.openstack.HostAggregate:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      metadata: {default: {}}
      hosts: {default: []}
      resource_config: {type: cloudify.types.openstack.HostAggregate}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.compute.host_aggregate.create
        configure: openstack.openstack_plugin.resources.compute.host_aggregate.configure
        delete: openstack.openstack_plugin.resources.compute.host_aggregate.delete
  cloudify.nodes.openstack.Image:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      image_url: {type: string, default: ''}
      resource_config: {type: cloudify.types.openstack.Image}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.compute.image.create
        start: openstack.openstack_plugin.resources.compute.image.start
        delete: openstack.openstack_plugin.resources.compute.image.delete
  cloudify.nodes.openstack.Flavor:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.Flavor}
      extra_specs: {default: {}}
      tenants: {default: []}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.compute.flavor.create
        delete: openstack.openstack_plugin.resources.compute.flavor.delete
  cloudify.nodes.openstack.User:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.User}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.identity.user.create
        delete: openstack.openstack_plugin.resources.identity.user.delete
  cloudify.nodes.openstack.Group:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.Group}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.identity.group.create
        delete: openstack.openstack_plugin.resources.identity.group.delete
  cloudify.nodes.openstack.Role:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.Role}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.identity.role.create
        delete: openstack.openstack_plugin.resources.identity.role.delete
  cloudify.nodes.openstack.Project:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      groups: {default: []}
      users: {default: []}
      quota: {default: {}}
      resource_config: {type: cloudify.types.openstack.Project}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.identity.project.create
        start: openstack.openstack_plugin.resources.identity.project.start
        delete: openstack.openstack_plugin.resources.identity.project.delete
  cloudify.nodes.openstack.Volume:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      device_name: {type: string, default: auto}
      resource_config: {type: cloudify.types.openstack.Volume}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.volume.volume.create
        start: openstack.openstack_plugin.resources.volume.volume.start
        delete: openstack.openstack_plugin.resources.volume.volume.delete
  cloudify.nodes.openstack.VolumeType:
    derived_from: cloudify.nodes.Root
    properties:
      <<: *common
      resource_config: {type: cloudify.types.openstack.VolumeType}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.volume.volume_type.create
        delete: openstack.openstack_plugin.resources.volume.volume_type.delete
  cloudify.nodes.openstack.Zone:
    derived_from: cloudify.nodes.Root
    properties:
      client_config: {type: cloudify.types.openstack.ClientConfig, required: false}
      resource_config: {type: cloudify.types.openstack.ZoneType}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.dns_service.zone.create
        delete: openstack.openstack_plugin.resources.dns_service.zone.delete
  cloudify.nodes.openstack.RecordSet:
    derived_from: cloudify.nodes.Root
    properties:
      client_config: {type: cloudify.types.openstack.ClientConfig, required: false}
      resource_config: {type: cloudify.types.openstack.RecordSetType}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.dns_service.record_set.create
        delete: openstack.openstack_plugin.resources.dns_service.record_set.delete
  cloudify.nodes.openstack.SharedFileSystem:
    derived_from: cloudify.nodes.Root
    properties:
      client_config: {type: cloudify.types.openstack.ClientConfig, required: false}
      resource_config: {type: cloudify.types.openstack.SharedFileSystem}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.share.file_share.create
        delete: openstack.openstack_plugin.resources.share.file_share.delete
  cloudify.nodes.openstack.NetworkShare:
    derived_from: cloudify.nodes.Root
    properties:
      client_config: {type: cloudify.types.openstack.ClientConfig, required: false}
      resource_config: {type: cloudify.types.openstack.NetworkShare}
    interfaces:
      cloudify.interfaces.lifecycle:
        create: openstack.openstack_plugin.resources.share.network_share.create
        delete: openstack.openstack_plugin.resources.share.network_share.delete

relationships:
  cloudify.relationships.openstack.server_connected_to_keypair: {derived_from: cloudify.relationships.connected_to}
  cloudify.relationships.openstack.server_connected_to_server_group: {derived_from: cloudify.relationships.connected_to}
  cloudify.relationships.openstack.server_connected_to_port:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.openstack_plugin.resources.network.port.attach
        unlink: openstack.openstack_plugin.resources.network.port.detach
  cloudify.relationships.openstack.server_connected_to_floating_ip:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.openstack_plugin.resources.compute.server.connect_floating_ip
        unlink: openstack.openstack_plugin.resources.compute.server.disconnect_floating_ip
  cloudify.relationships.openstack.server_connected_to_security_group:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.openstack_plugin.resources.compute.server.connect_security_group
        unlink: openstack.openstack_plugin.resources.compute.server.disconnect_security_group
  cloudify.relationships.openstack.volume_attached_to_server:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.openstack_plugin.resources.compute.server.attach_volume
        unlink: openstack.openstack_plugin.resources.compute.server.detach_volume
  cloudify.relationships.openstack.rbac_policy_applied_to:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        unlink: openstack.openstack_plugin.resources.network.rbac_policy.unlink_target_object
  cloudify.relationships.openstack.port_connected_to_router:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        postconfigure: openstack.openstack_plugin.resources.network.router.add_interface_to_router
        unlink: openstack.openstack_plugin.resources.network.router.remove_interface_from_router
  cloudify.relationships.openstack.port_connected_to_floating_ip:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        postconfigure: openstack.openstack_plugin.resources.network.floating_ip.update
        unlink: openstack.openstack_plugin.resources.network.floating_ip.update
  cloudify.relationships.openstack.port_connected_to_server:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.openstack_plugin.resources.network.port.attach_to_server
        unlink: openstack.openstack_plugin.resources.network.port.detach
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        postconfigure: openstack.openstack_plugin.resources.network.port.create_server_interface
        unlink: openstack.openstack_plugin.resources.network.port.delete_server_interface
  cloudify.relationships.openstack.port_connected_to_security_group: {derived_from: cloudify.relationships.connected_to}
  cloudify.relationships.openstack.port_connected_to_subnet: {derived_from: cloudify.relationships.connected_to}
  cloudify.relationships.openstack.route_connected_to_router: {derived_from: cloudify.relationships.connected_to}
  cloudify.relationships.openstack.subnet_connected_to_router:
    derived_from: cloudify.relationships.connected_to
    target_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        postconfigure: openstack.openstack_plugin.resources.network.router.add_interface_to_router
        unlink: openstack.openstack_plugin.resources.network.router.remove_interface_from_router
  cloudify.relationships.openstack.share_connected_to_network_share: {derived_from: cloudify.relationships.connected_to}
  cloudify.relationships.openstack.share_connected_to_server:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.openstack_plugin.resources.share.file_share.allow
        unlink: openstack.openstack_plugin.resources.share.file_share.deny
  cloudify.relationships.openstack.share_connected_to_subnet:
    derived_from: cloudify.relationships.connected_to
    source_interfaces:
      cloudify.interfaces.relationship_lifecycle:
        establish: openstack.openstack_plugin.resources.share.file_share.allow
        unlink: openstack.openstack_plugin.resources.share.file_share.deny
  cloudify.relationships.openstack.network_share_connected_to_network: {derived_from: cloudify.relationships.connected_to}
  cloudify.relationships.openstack.network_share_connected_to_subnet: {derived_from: cloudify.relationships.connected_to}
