name: AWS::EC2::Instance
description: A server, in EC2's terms
properties:
  ImageId:
    type: string
    required: true
    constraints:
      - custom_constraint: glance.image
  InstanceType:
    type: string
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: nova.flavor
  KeyName:
    type: string
    constraints:
      - custom_constraint: nova.keypair
  AvailabilityZone: {type: string}
  DisableApiTermination: {type: string, refused: true}
  KernelId: {type: string, refused: true}
  Monitoring: {type: boolean, refused: true}
  PlacementGroupName: {type: string, refused: true}
  PrivateIpAddress: {type: string, refused: true}
  RamDiskId: {type: string, refused: true}
  SecurityGroups: {type: list}
  SecurityGroupIds: {type: list}
  NetworkInterfaces: {type: list, update_allowed: true}
  SourceDestCheck: {type: boolean, refused: true}
  SubnetId: {type: string, update_allowed: true}
  Tags:
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
  NovaSchedulerHints:
    type: list
    items:
      type: map
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
  Tenancy:
    type: string
    refused: true
    constraints:
      - allowed_values: [dedicated, default]
  UserData: {type: string}
  Volumes:
    type: list
    default: []
    items:
      type: map
      schema:
        Device: {type: string, required: true}
        VolumeId:
          type: string
          required: true
          constraints:
            - custom_constraint: cinder.volume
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
attributes:
  AvailabilityZone: {type: string}
  PrivateDnsName: {type: string}
  PublicDnsName: {type: string}
  PrivateIp: {type: string}
  PublicIp: {type: string}
