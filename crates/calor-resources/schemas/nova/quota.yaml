name: OS::Nova::Quota
description: A project's limits on compute resources
properties:
  project:
    type: string
    required: true
    resolve: keystone.project
    constraints:
      - custom_constraint: keystone.project
  cores:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  fixed_ips:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  floating_ips:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  instances:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  injected_files:
    type: integer
    support: deprecated
    update_allowed: true
    constraints:
      - range: {min: -1}
  injected_file_content_bytes:
    type: integer
    support: deprecated
    update_allowed: true
    constraints:
      - range: {min: -1}
  injected_file_path_bytes:
    type: integer
    support: deprecated
    update_allowed: true
    constraints:
      - range: {min: -1}
  key_pairs:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  metadata_items:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  ram:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  security_groups:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  security_group_rules:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  server_groups:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
  server_group_members:
    type: integer
    update_allowed: true
    constraints:
      - range: {min: -1}
