name: OS::Zun::Container
description: An application container
properties:
  name: {type: string, update_allowed: true}
  image: {type: string, required: true}
  command: {type: string}
  cpu: {type: number, update_allowed: true}
  memory: {type: integer, update_allowed: true}
  environment: {type: map}
  workdir: {type: string}
  labels: {type: map}
  image_pull_policy:
    type: string
    constraints:
      - allowed_values: [ifnotpresent, always, never]
  restart_policy: {type: string}
  interactive: {type: boolean}
  tty: {type: boolean}
  image_driver:
    type: string
    constraints:
      - allowed_values: [docker, glance]
  hints: {type: map}
  hostname: {type: string}
  security_groups: {type: list, default: []}
  mounts:
    type: list
    items:
      type: map
      schema:
        volume_id:
          type: string
          constraints:
            - custom_constraint: cinder.volume
        volume_size: {type: integer}
        mount_path: {type: string, required: true}
  networks:
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        network:
          type: string
          resolve: neutron.network
          constraints:
            - custom_constraint: neutron.network
        fixed_ip:
          type: string
          constraints:
            - custom_constraint: ip_addr
        port:
          type: string
          resolve: neutron.port
          constraints:
            - custom_constraint: neutron.port
attributes:
  name: {type: string}
  addresses: {type: map}
