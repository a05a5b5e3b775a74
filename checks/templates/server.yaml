heat_template_version: 2021-04-16

description: One server with a volume and a key.

parameters:
  flavor: {type: string, default: m1.tiny}
  script: {type: string, default: "#!/bin/sh\necho first >>/root/ran\n"}
  policy: {type: string, default: REPLACE}

resources:
  data:
    type: OS::Cinder::Volume
    properties: {size: 1}

  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: OS::stack_name}
      image: cirros
      flavor: {get_param: flavor}
      key_name: default
      metadata: {role: web}
      networks: [{network: private}]
      user_data_format: RAW
      user_data: {get_param: script}
      user_data_update_policy: {get_param: policy}

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: data}

outputs:
  address: {value: {get_attr: [server, first_address]}}
  volume: {value: {get_resource: data}}
