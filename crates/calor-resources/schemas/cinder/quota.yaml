name: OS::Cinder::Quota
description: A project's limits on volumes, snapshots and backups
properties:
  project:
    type: string
    required: true
    resolve: keystone.project
    constraints:
      - custom_constraint: keystone.project
  gigabytes:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  volumes:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  backups:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  backup_gigabytes:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  snapshots:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
