heat_template_version: 2021-04-16

description: A server with a volume for its data.

parameters:
  flavor:
    type: string
    default: m1.tiny

resources:
  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: {get_param: flavor}
      networks: [{network: private}]

  data:
    type: OS::Cinder::Volume
    properties: {size: 1}

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: data}

outputs:
  address:
    value: {get_attr: [server, first_address]}
