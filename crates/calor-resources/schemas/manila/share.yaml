name: OS::Manila::Share
description: A shared file system
properties:
  share_protocol:
    type: string
    required: true
    constraints:
      - allowed_values: [NFS, CIFS, GlusterFS, HDFS, CEPHFS]
  size: {type: integer, required: true}
  snapshot:
    type: string
    resolve: manila.share_snapshot
    constraints:
      - custom_constraint: manila.share_snapshot
  name: {type: string, update_allowed: true}
  metadata: {type: map, update_allowed: true}
  share_network:
    type: string
    resolve: manila.share_network
    constraints:
      - custom_constraint: manila.share_network
  description: {type: string, update_allowed: true}
  share_type:
    type: string
    resolve: manila.share_type
    constraints:
      - custom_constraint: manila.share_type
  is_public: {type: boolean, default: false, update_allowed: true}
  access_rules:
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        access_to: {type: string, required: true}
        access_type:
          type: string
          required: true
          constraints:
            - allowed_values: [ip, user, cert, cephx]
        access_level:
          type: string
          constraints:
            - allowed_values: [ro, rw]
attributes:
  availability_zone: {type: string}
  host: {type: string}
  export_locations: {type: list}
  share_server_id: {type: string}
  created_at: {type: string}
  status: {type: string}
  project_id: {type: string}
