- step: create
  account: admin
  resources:
    net: {type: OS::Neutron::Net}
    near: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
    far: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.2.0.0/24}}
    # The scheduler would look for a backend with each extra spec that has no prefix.
    kind: {type: OS::Manila::ShareType, properties: {name: ~~-kind, driver_handles_share_servers: true, extra_specs: {"ours:speed": 1, "ours:tier": a}}}
    ldap: {type: OS::Manila::SecurityService, properties: {type: ldap, server: dir.example, user: reader, password: hush-hush}}
    realm: {type: OS::Manila::SecurityService, properties: {type: kerberos}}
    fabric: {type: OS::Manila::ShareNetwork, properties: {neutron_subnet: {get_resource: near}, security_services: [{get_resource: ldap}]}}
    # Once it has a share, Manila lets nothing but its name change.
    busy: {type: OS::Manila::ShareNetwork, properties: {neutron_subnet: {get_resource: near}}}
    share:
      type: OS::Manila::Share
      properties:
        share_protocol: NFS
        size: 2
        share_type: {get_resource: kind}
        share_network: {get_resource: busy}
        metadata: {a: b}
        access_rules: [{access_type: ip, access_to: 10.1.0.0/24}, {access_type: ip, access_to: 10.3.0.7, access_level: ro}]
  outputs:
    status: [{get_attr: [share, status]}, available]
    path: [{get_attr: [share, export_locations, 0]}, "*"]
  holds:
    shared-file-system types/@kind: {share_type: {extra_specs: {driver_handles_share_servers: "True", "ours:speed": "1"}}}
    shared-file-system share-networks/@fabric: {share_network: {neutron_net_id: "@net", neutron_subnet_id: "@near"}}
    shared-file-system shares/@share: {share: {size: 2, share_type: "@kind", metadata: {a: b}}}
  meddle:
    - [shared-file-system, POST, shares/@share/action, {allow_access: {access_type: ip, access_to: 0.0.0.0/0}}]
    - [shared-file-system, PUT, security-services/@ldap, {security_service: {server: other.example}}]
    - [shared-file-system, POST, share-networks/@fabric/action, {remove_security_service: {security_service_id: "@ldap"}}]
    - [shared-file-system, DELETE, "types/@kind/extra_specs/ours:tier"]
  drifts: [fabric.security_services, kind.extra_specs, ldap.server, share.access_rules]
- step: change in place
  resources:
    kind: {properties: {extra_specs: {"ours:speed": 2}}}
    ldap: {properties: {password: quieter-still, server: null}}
    fabric: {properties: {neutron_subnet: {get_resource: far}, security_services: [{get_resource: realm}], name: ~~-fabric}}
    share:
      properties:
        name: ~~-files
        description: Ours
        metadata: {c: d}
        access_rules: [{access_type: ip, access_to: 10.1.0.0/24, access_level: ro}]
  holds:
    shared-file-system types/@kind: {share_type: {extra_specs: {"ours:speed": "2", "ours:tier": null, snapshot_support: "True"}}}
    shared-file-system security-services/@ldap: {security_service: {password: quieter-still, server: null}}
    shared-file-system share-networks/@fabric: {share_network: {name: ~~-fabric, neutron_subnet_id: "@far"}}
    shared-file-system shares/@share: {share: {name: ~~-files, description: Ours, metadata: {a: null, c: d}}}
  imports: true
