tosca_definitions_version: cloudify_dsl_1_3

description: >
  A web server behind a floating IP. One node names a release, the next publishes it on the
  server, and the last writes down where it can be found.

imports:
  - cloudify/types/types.yaml
  - plugin:cloudify-openstack-plugin
  - plugin:cloudify-utilities-plugin
  - plugin:cloudify-fabric-plugin

inputs:
  image: {default: cirros, description: On a real cloud choose one with cloud-init and Python 3}
  flavor: {default: m1.small}
  external_network: {default: public}
  greeting: {default: Hello}
  review_seconds:
    type: integer
    default: 0
    description: How long the last node takes, to give you time to interrupt it

node_templates:
  key:
    type: cloudify.nodes.keys.RSAKey
    properties:
      use_secret_store: false
      resource_config: {private_key_path: keys/web, public_key_path: keys/web.pub}

  network:
    type: cloudify.nodes.openstack.Network

  router:
    type: cloudify.nodes.openstack.Router
    properties:
      external_network: {get_input: external_network}

  subnet:
    type: cloudify.nodes.openstack.Subnet
    properties:
      resource_config: {cidr: 10.20.0.0/24}
    relationships:
      - {type: cloudify.relationships.contained_in, target: network}
      - {type: cloudify.relationships.openstack.subnet_connected_to_router, target: router}

  firewall:
    type: cloudify.nodes.openstack.SecurityGroup
    properties:
      security_group_rules:
        - {direction: ingress, protocol: tcp, port_range_min: 22, port_range_max: 22}
        - {direction: ingress, protocol: tcp, port_range_min: 8080, port_range_max: 8080}

  address:
    type: cloudify.nodes.openstack.FloatingIP
    properties:
      resource_config: {floating_network_name: {get_input: external_network}}

  first_boot:
    type: cloudify.nodes.CloudInit.CloudConfig
    properties:
      resource_config:
        users:
          - name: web
            ssh_authorized_keys: [{get_attribute: [key, public_key_export]}]
    relationships:
      - {type: cloudify.relationships.depends_on, target: key}

  server:
    type: cloudify.nodes.openstack.Server
    properties:
      image: {get_input: image}
      flavor: {get_input: flavor}
      use_public_ip: true
      agent_config: {user: web, key: keys/web}
      resource_config: {user_data: {get_attribute: [first_boot, cloud_config]}}
    relationships:
      - {type: cloudify.relationships.depends_on, target: first_boot}
      - {type: cloudify.relationships.depends_on, target: subnet}
      - {type: cloudify.relationships.connected_to, target: network}
      - {type: cloudify.relationships.connected_to, target: firewall}
      - {type: cloudify.relationships.openstack.server_connected_to_floating_ip, target: address}

  release:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create: scripts/name_release.sh

  site:
    type: cloudify.nodes.WebServer
    properties: {port: 8080}
    interfaces:
      cloudify.interfaces.lifecycle:
        start:
          implementation: scripts/start_site.sh
          inputs:
            greeting: {get_input: greeting}
            release: {get_attribute: [release, name]}
        stop: scripts/stop_site.sh
    relationships:
      - {type: cloudify.relationships.contained_in, target: server}
      - {type: cloudify.relationships.depends_on, target: release}

  announcement:
    type: cloudify.nodes.Root
    interfaces:
      cloudify.interfaces.lifecycle:
        create:
          implementation: scripts/announce.sh
          inputs:
            release: {get_attribute: [release, name]}
            url: {concat: ['http://', {get_attribute: [server, ip]}, ':', {get_property: [site, port]}]}
            review_seconds: {get_input: review_seconds}
    relationships:
      - {type: cloudify.relationships.depends_on, target: site}

outputs:
  release: {value: {get_attribute: [release, name]}}
  announcement: {value: {get_attribute: [announcement, text]}}
