name: AWS::EC2::Volume
description: A block device, in EC2's terms
snapshot_on_delete: true
properties:
  AvailabilityZone:
    description: The zone that it is in
    type: string
    required: true
    immutable: true
  Size:
    description: Its size in GiB
    type: integer
    immutable: true
    constraints:
      - range: {min: 1}
  SnapshotId:
    description: The Cinder backup to restore it from
    type: string
    immutable: true
    resolve: cinder.backup
    constraints:
      - custom_constraint: cinder.backup
  Tags:
    description: Keys and values to keep with it
    type: list
    immutable: true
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
