- step: boot from a volume
  resources:
    root: {type: OS::Cinder::Volume, properties: {size: 1, image: cirros}}
    server:
      type: OS::Nova::Server
      properties:
        flavor: m1.tiny
        networks: [{allocate_network: none}]
        block_device_mapping_v2: [{volume_id: {get_resource: root}}]
  holds:
    root: {bootable: "true", attachments: [{server_id: "@server"}]}
    server: {status: ACTIVE, image: ""}
- step: replace the server, which keeps the volume
  resources:
    server:
      properties:
        block_device_mapping_v2: null
        block_device_mapping: [{device_name: vda, volume_id: {get_resource: root}}]
  replaces: [server]
  holds:
    root: {attachments: [{server_id: "@server"}]}
- step: boot from the image, with the volume beside it
  resources:
    server:
      properties:
        image: cirros
        block_device_mapping: null
        block_device_mapping_v2: [{volume_id: {get_resource: root}, boot_index: -1}]
  replaces: [server]
  holds:
    root: {attachments: [{server_id: "@server"}]}
    server: {image: {id: "*"}}
