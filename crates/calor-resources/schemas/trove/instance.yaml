name: OS::Trove::Instance
description: A managed database server
properties:
  name:
    type: string
    update_allowed: true
    constraints:
      - length: {max: 255}
  flavor:
    description: The name or id of a flavor. A change restarts the database
    type: string
    required: true
    update_allowed: true
    resolve: trove.flavor
    constraints:
      - custom_constraint: trove.flavor
  datastore_type:
    description: The database, such as `mysql`
    type: string
    constraints:
      - length: {max: 255}
  datastore_version:
    description: The name of one of its versions
    type: string
    constraints:
      - length: {max: 255}
  size:
    description: The gigabytes of its volume. It can only grow
    type: integer
    required: true
    update_allowed: true
    constraints:
      - range: {min: 1, max: 150}
  networks:
    description: Trove takes one at most
    type: list
    default: []
    items:
      type: map
      schema:
        network:
          description: Its name or id
          resolve: neutron.network
          type: string
          constraints:
            - custom_constraint: neutron.network
        port:
          description: Trove takes no port, so a plan refuses it
          type: string
          constraints:
            - custom_constraint: neutron.port
        fixed_ip:
          description: The address to have
          type: string
          constraints:
            - custom_constraint: ip_addr
  databases:
    description: One that is taken out of the list is dropped
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        character_set: {description: It counts only when the database is made, type: string, default: utf8}
        collate: {description: It counts only when the database is made, type: string, default: utf8_general_ci}
        name:
          type: string
          required: true
          constraints:
            - length: {max: 64}
            - allowed_pattern: '[a-zA-Z0-9_\-]+[a-zA-Z0-9_@?#\s\-]*[a-zA-Z0-9_\-]+'
  users:
    description: One that is taken out of the list is deleted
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
        host: {description: Where the user may connect from, type: string, default: '%', update_allowed: true}
        databases:
          description: The names of the instance's `databases` that the user may use
          type: list
          required: true
          update_allowed: true
          constraints:
            - length: {min: 1}
          items: {type: string}
  availability_zone: {type: string}
  restore_point: {description: The id of a backup to start from, type: string}
  replica_of: {description: The id of an instance to follow, type: string}
  replica_count: {description: A plan refuses more than 1. Use a resource group, type: integer}
attributes:
  hostname:
    description: Its name in DNS or, if the cloud gives it none, its first address
    type: string
  href: {description: Its URL in Trove's API, type: string}
