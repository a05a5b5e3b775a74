name: OS::Trove::Cluster
description: A managed database on several instances
properties:
  name:
    type: string
    constraints:
      - length: {max: 255}
  datastore_type:
    type: string
    required: true
    constraints:
      - length: {max: 255}
  datastore_version:
    type: string
    required: true
    constraints:
      - length: {max: 255}
  instances:
    type: list
    required: true
    items:
      type: map
      schema:
        flavor:
          type: string
          required: true
          resolve: trove.flavor
          constraints:
            - custom_constraint: trove.flavor
        volume_size:
          type: integer
          required: true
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
                resolve: neutron.network
                constraints:
                  - custom_constraint: neutron.network
              port:
                type: string
                resolve: neutron.port
                constraints:
                  - custom_constraint: neutron.port
              fixed_ip:
                type: string
                constraints:
                  - custom_constraint: ip_addr
        availability_zone: {type: string}
attributes:
  instances: {type: list}
  ip: {type: list}
