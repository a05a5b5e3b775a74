name: AWS::AutoScaling::LaunchConfiguration
description: The settings that a scaling group boots its instances with
properties:
  ImageId:
    description: The name or id of the image to boot
    type: string
    constraints:
      - custom_constraint: glance.image
  InstanceType:
    description: The name or id of the flavor
    type: string
    constraints:
      - custom_constraint: nova.flavor
  InstanceId:
    description: A server of this stack that gives whatever is left unset
    type: string
    constraints:
      - custom_constraint: nova.server
  KeyName:
    description: The key pair that may log in
    type: string
    constraints:
      - custom_constraint: nova.keypair
  UserData:
    description: The script that runs at first boot
    type: string
  SecurityGroups:
    description: The names or ids of its security groups
    type: list
  KernelId: {type: string, refused: true}
  RamDiskId: {type: string, refused: true}
  BlockDeviceMappings:
    description: Volumes to make from snapshots at boot
    type: list
    items:
      type: map
      schema:
        DeviceName:
          description: The device to ask for; `vda` is booted from
          type: string
          required: true
        Ebs:
          description: The volume
          type: map
          schema:
            DeleteOnTermination:
              description: Whether the volume is deleted with the instance
              type: boolean
              default: true
            Iops: {type: number, refused: true}
            SnapshotId:
              description: The snapshot to make the volume from
              type: string
              constraints:
                - custom_constraint: cinder.snapshot
            VolumeSize:
              description: The volume's size in GiB
              type: string
            VolumeType: {type: string, refused: true}
        NoDevice: {type: map, refused: true}
        VirtualName: {type: string, refused: true}
  NovaSchedulerHints:
    description: Hints on where to place it
    type: list
    items:
      type: map
      schema:
        Key:
          description: The key
          type: string
          required: true
        Value:
          description: The value
          type: string
          required: true
