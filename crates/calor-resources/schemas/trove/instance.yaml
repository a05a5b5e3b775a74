name: OS::Trove::Instance
description: A managed database server
properties:
  name:
    type: string
    update_allowed: true
    constraints:
      - length: {max: 255}
  flavor:
    type: string
    required: true
    update_allowed: true
    resolve: trove.flavor
    constraints:
      - custom_constraint: trove.flavor
  datastore_type:
    type: string
    constraints:
      - length: {max: 255}
  datastore_version:
    type: string
    constraints:
      - length: {max: 255}
  size:
    type: integer
    required: true
    update_allowed: true
    constraints:
      - range: {min: 1, max: 150}
  networks:
    type: list
    default: []
    items:
      type: map
      schema:
        network:
          type: string
          constraints:
            - custom_constraint: neutron.network
        port:
          type: string
          constraints:
            - custom_constraint: neutron.port
        fixed_ip:
          type: string
          constraints:
            - custom_constraint: ip_addr
  databases:
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        character_set: {type: string, default: utf8}
        collate: {type: string, default: utf8_general_ci}
        name:
          type: string
          required: true
          constraints:
            - length: {max: 64}
            - allowed_pattern: '[a-zA-Z0-9_\-]+[a-zA-Z0-9_@?#\s\-]*[a-zA-Z0-9_\-]+'
  users:
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        name:
          type: string
          required: true
          update_allowed: true
          constraints:
            - length: {max: 16}
            - allowed_pattern: '[a-zA-Z0-9_]+[a-zA-Z0-9_@?#\s]*[a-zA-Z0-9_]+'
        password:
          type: string
          required: true
          update_allowed: true
          secret: true
          constraints:
            - allowed_pattern: '[a-zA-Z0-9_]+[a-zA-Z0-9_@?#\s]*[a-zA-Z0-9_]+'
        host: {type: string, default: '%', update_allowed: true}
        databases:
          type: list
          required: true
          update_allowed: true
          constraints:
            - length: {min: 1}
          items: {type: string}
  availability_zone: {type: string}
  restore_point: {type: string}
  replica_of: {type: string}
  replica_count: {type: integer}
attributes:
  hostname: {type: string}
  href: {type: string}
