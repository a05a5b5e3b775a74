name: AWS::AutoScaling::LaunchConfiguration
description: The settings that a scaling group boots its instances with
properties:
  ImageId:
    type: string
    constraints:
      - custom_constraint: glance.image
  InstanceType:
    type: string
    constraints:
      - custom_constraint: nova.flavor
  InstanceId:
    type: string
    constraints:
      - custom_constraint: nova.server
  KeyName:
    type: string
    constraints:
      - custom_constraint: nova.keypair
  UserData: {type: string}
  SecurityGroups: {type: list}
  KernelId: {type: string, refused: true}
  RamDiskId: {type: string, refused: true}
  BlockDeviceMappings:
    type: list
    items:
      type: map
      schema:
        DeviceName: {type: string, required: true}
        Ebs:
          type: map
          schema:
            DeleteOnTermination: {type: boolean, default: true}
            Iops: {type: number, refused: true}
            SnapshotId:
              type: string
              constraints:
                - custom_constraint: cinder.snapshot
            VolumeSize: {type: string}
            VolumeType: {type: string, refused: true}
        NoDevice: {type: map, refused: true}
        VirtualName: {type: string, refused: true}
  NovaSchedulerHints:
    type: list
    items:
      type: map
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
