name: OS::Cinder::Volume
description: A block device that outlives the servers that use it
snapshot_on_delete: true
properties:
  availability_zone: {type: string}
  size:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 1}
  snapshot_id:
    type: string
    constraints:
      - custom_constraint: cinder.snapshot
  backup_id:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: cinder.backup
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  volume_type:
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: cinder.vtype
  metadata: {type: map, default: {}, update_allowed: true}
  imageRef:
    description: The old name of `image`
    type: string
    support: hidden
    dropped: true
  image:
    type: string
    formerly: [imageRef]
    constraints:
      - custom_constraint: glance.image
  source_volid:
    type: string
    constraints:
      - custom_constraint: cinder.volume
  scheduler_hints: {type: map}
  read_only: {type: boolean, update_allowed: true}
  multiattach: {type: boolean, support: hidden, default: false}
attributes:
  availability_zone: {type: string}
  size: {type: string}
  snapshot_id: {type: string}
  display_name: {type: string}
  display_description: {type: string}
  volume_type: {type: string}
  metadata: {type: string}
  source_volid: {type: string}
  status: {type: string, volatile: true}
  created_at: {type: string}
  bootable: {type: string}
  metadata_values: {type: map}
  encrypted: {type: string}
  attachments: {type: string, support: deprecated, volatile: true}
  attachments_list: {type: list, volatile: true}
  multiattach: {type: boolean}
