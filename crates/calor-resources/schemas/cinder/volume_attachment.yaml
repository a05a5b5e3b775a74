name: OS::Cinder::VolumeAttachment
description: Plugs a volume into a server
properties:
  instance_uuid:
    description: The id of the server
    type: string
    required: true
    update_allowed: true
  volume_id:
    description: The id of the volume
    type: string
    resolve: cinder.volume
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: cinder.volume
  mountpoint:
    description: The device to ask for, such as `/dev/vdb`; the guest may pick another
    type: string
    update_allowed: true
