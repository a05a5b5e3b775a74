heat_template_version: 2021-04-16

description: A server that boots from a volume, and has a clone of another.

parameters:
  source: {type: string}

resources:
  root:
    type: OS::Cinder::Volume
    properties: {size: 2, image: cirros}

  clone:
    type: OS::Cinder::Volume
    properties: {size: 1, source_volid: {get_param: source}}

  server:
    type: OS::Nova::Server
    properties:
      flavor: m1.tiny
      networks: [{network: private}]
      block_device_mapping_v2:
        - {volume_id: {get_resource: root}, boot_index: 0}
        - {volume_id: {get_resource: clone}, boot_index: -1}
