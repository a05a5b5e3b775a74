name: AWS::EC2::VolumeAttachment
description: Plugs a volume into an instance
properties:
  InstanceId:
    description: The instance
    type: string
    required: true
    immutable: true
    resolve: nova.server
    constraints:
      - custom_constraint: nova.server
  VolumeId:
    description: The volume
    type: string
    required: true
    immutable: true
    resolve: cinder.volume
    constraints:
      - custom_constraint: cinder.volume
  Device:
    description: The device to ask for, such as `/dev/vdb`
    type: string
    required: true
    immutable: true
    constraints:
      - allowed_pattern: /dev/vd[b-z]
