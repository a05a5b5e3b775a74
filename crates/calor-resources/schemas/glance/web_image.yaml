name: OS::Glance::WebImage
description: An image that Glance downloads from a URL
properties:
  name: {type: string}
  id: {type: string}
  min_disk:
    type: integer
    default: 0
    constraints:
      - range: {min: 0}
  min_ram:
    type: integer
    default: 0
    constraints:
      - range: {min: 0}
  protected: {type: boolean, default: false, update_allowed: true}
  disk_format:
    type: string
    required: true
    constraints:
      - allowed_values: [ami, ari, aki, vhd, vhdx, vmdk, raw, qcow2, vdi, iso, ploop]
  container_format:
    type: string
    required: true
    constraints:
      - allowed_values: [ami, ari, aki, bare, ovf, ova, docker]
  location: {type: string, required: true}
  tags: {type: list, update_allowed: true}
  architecture: {type: string, update_allowed: true}
  kernel_id:
    type: string
    update_allowed: true
    constraints:
      - allowed_pattern: ^([0-9a-fA-F]){8}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){12}$
  os_distro: {type: string, update_allowed: true}
  os_version: {type: string, update_allowed: true}
  owner: {type: string, update_allowed: true}
  extra_properties: {type: map, default: {}, update_allowed: true}
  visibility:
    type: string
    default: private
    update_allowed: true
    constraints:
      - allowed_values: [public, private, community, shared]
  ramdisk_id:
    type: string
    update_allowed: true
    constraints:
      - allowed_pattern: ^([0-9a-fA-F]){8}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){4}-([0-9a-fA-F]){12}$
  active: {type: boolean, default: true, update_allowed: true}
  members:
    type: list
    update_allowed: true
    items: {type: string}
