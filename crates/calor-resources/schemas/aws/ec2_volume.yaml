name: AWS::EC2::Volume
description: A block device, in EC2's terms
snapshot_on_delete: true
properties:
  AvailabilityZone: {type: string, required: true, immutable: true}
  Size:
    type: integer
    immutable: true
    constraints:
      - range: {min: 1}
  SnapshotId:
    type: string
    immutable: true
    constraints:
      - custom_constraint: cinder.backup
  Tags:
    type: list
    immutable: true
    items:
      type: map
      schema:
        Key: {type: string, required: true}
        Value: {type: string, required: true}
