name: OS::Cinder::VolumeAttachment
description: Plugs a volume into a server
properties:
  instance_uuid: {type: string, required: true, update_allowed: true}
  volume_id:
    type: string
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: cinder.volume
  mountpoint: {type: string, update_allowed: true}
