name: OS::Cinder::Volume
description: A block device that outlives the servers that use it
snapshot_on_delete: true
properties:
  availability_zone:
    description: The storage zone that holds it
    type: string
  size:
    description: Its size in GiB, which can grow but not shrink
    type: integer
    update_allowed: true
    constraints:
      - range: {min: 1}
  snapshot_id:
    description: The snapshot that it starts as a copy of
    type: string
    resolve: cinder.snapshot
    constraints:
      - custom_constraint: cinder.snapshot
  backup_id:
    description: The backup that it is restored from
    type: string
    resolve: cinder.backup
    update_allowed: true
    constraints:
      - custom_constraint: cinder.backup
  name:
    description: The volume's name
    type: string
    update_allowed: true
  description:
    description: A note for people
    type: string
    update_allowed: true
  volume_type:
    description: Its class of storage
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: cinder.vtype
  metadata:
    description: Keys and values kept with the volume
    type: map
    default: {}
    update_allowed: true
  imageRef:
    description: The old name of `image`
    type: string
    support: hidden
    dropped: true
  image:
    description: The name or id of the image that it starts as a copy of
    type: string
    resolve: glance.image
    formerly: [imageRef]
    constraints:
      - custom_constraint: glance.image
  source_volid:
    description: The volume that it starts as a copy of
    type: string
    resolve: cinder.volume
    constraints:
      - custom_constraint: cinder.volume
  scheduler_hints:
    description: Hints on where to place it
    type: map
  read_only:
    description: Whether servers may only read it
    type: boolean
    update_allowed: true
  multiattach:
    description: Whether several servers may attach it at once
    type: boolean
    support: hidden
    default: false
attributes:
  availability_zone:
    description: The storage zone that holds it
    type: string
  size:
    description: Its size in GiB, which can grow but not shrink
    type: string
  snapshot_id:
    description: The snapshot that it starts as a copy of
    type: string
  display_name:
    description: The volume's name
    type: string
  display_description:
    description: A note for people
    type: string
  volume_type:
    description: Its class of storage
    type: string
  metadata:
    description: Its metadata, as JSON text
    type: string
  source_volid:
    description: The volume that it starts as a copy of
    type: string
  status:
    description: Its state, such as `available` or `in-use`
    type: string
    volatile: true
  created_at:
    description: When it was made
    type: string
  bootable:
    description: Whether a server can boot from it
    type: string
  metadata_values:
    description: Its metadata, as a map
    type: map
  encrypted:
    description: Whether it is encrypted
    type: string
  attachments:
    description: Where it is attached, as text
    type: string
    support: deprecated
    volatile: true
  attachments_list:
    description: Where it is attached, as a list
    type: list
    volatile: true
  multiattach:
    description: Whether several servers may attach it at once
    type: boolean
