name: AWS::EC2::VolumeAttachment
description: Plugs a volume into an instance
properties:
  InstanceId:
    type: string
    required: true
    immutable: true
    constraints:
      - custom_constraint: nova.server
  VolumeId:
    type: string
    required: true
    immutable: true
    constraints:
      - custom_constraint: cinder.volume
  Device:
    type: string
    required: true
    immutable: true
    constraints:
      - allowed_pattern: /dev/vd[b-z]
