- step: boot with every option that only a boot takes
  resources:
    group: {type: OS::Nova::ServerGroup, properties: {policies: [soft-anti-affinity]}}
    server:
      type: OS::Nova::Server
      properties:
        image: cirros
        flavor: m1.small
        networks: [{allocate_network: none}]
        availability_zone: nova
        config_drive: true
        diskConfig: AUTO
        personality: {/etc/motd: Hello}
        scheduler_hints: {group: {get_resource: group}}
        tags: [a]
        block_device_mapping_v2:
          - {image: cirros, volume_size: 1, boot_index: 1, delete_on_termination: true, disk_bus: virtio, device_type: disk}
  outputs:
    tags: [{get_attr: [server, tags]}, [a]]
  holds:
    group: {members: ["@server"]}
    server:
      config_drive: "True"
      OS-DCF:diskConfig: AUTO
      OS-EXT-AZ:availability_zone: nova
      os-extended-volumes:volumes_attached: [{delete_on_termination: true}]
