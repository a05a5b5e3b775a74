name: AWS::EC2::Instance
description: A server, in EC2's terms
properties:
  ImageId:
    description: The name or id of the image to boot
    type: string
    resolve: glance.image
    required: true
    constraints:
      - custom_constraint: glance.image
  InstanceType:
    description: The name or id of the flavor
    type: string
    resolve: nova.flavor
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: nova.flavor
  KeyName:
    description: The key pair that may log in
    type: string
    constraints:
      - custom_constraint: nova.keypair
  AvailabilityZone:
    description: The zone that it is in
    type: string
  DisableApiTermination: {type: string, refused: true}
  KernelId: {type: string, refused: true}
  Monitoring: {type: boolean, refused: true}
  PlacementGroupName: {type: string, refused: true}
  PrivateIpAddress: {type: string, refused: true}
  RamDiskId: {type: string, refused: true}
  SecurityGroups:
    description: The names or ids of its security groups
    type: list
    resolve: neutron.security_group
  SecurityGroupIds:
    description: Further security groups
    type: list
    resolve: neutron.security_group
  NetworkInterfaces:
    description: The ids of its ports, or maps of `NetworkInterfaceId` and `DeviceIndex`
    type: list
    update_allowed: true
  SourceDestCheck: {type: boolean, refused: true}
  SubnetId:
    description: The subnet that it is in
    type: string
    update_allowed: true
  Tags:
    description: Keys and values to keep with it
    type: list
    update_allowed: true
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
  Tenancy:
    type: string
    refused: true
    constraints:
      - allowed_values: [dedicated, default]
  UserData:
    description: The script that runs at first boot
    type: string
  Volumes:
    description: Existing volumes to attach at boot
    type: list
    default: []
    items:
      type: map
      schema:
        Device:
          description: The device to ask for, such as `/dev/vdb`
          type: string
          required: true
        VolumeId:
          description: The volume
          type: string
          required: true
          resolve: cinder.volume
          constraints:
            - custom_constraint: cinder.volume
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
              resolve: cinder.snapshot
              constraints:
                - custom_constraint: cinder.snapshot
            VolumeSize:
              description: The volume's size in GiB
              type: string
            VolumeType: {type: string, refused: true}
        NoDevice: {type: map, refused: true}
        VirtualName: {type: string, refused: true}
attributes:
  AvailabilityZone:
    description: The zone that it is in
    type: string
  PrivateDnsName:
    description: Its first address
    type: string
  PublicDnsName:
    description: Its first address
    type: string
  PrivateIp:
    description: Its first address
    type: string
  PublicIp:
    description: Its first address
    type: string
