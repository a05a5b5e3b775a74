name: OS::Cinder::VolumeType
description: A class of storage that volumes can ask for
properties:
  name: {type: string, required: true, update_allowed: true}
  metadata: {type: map, update_allowed: true}
  is_public: {type: boolean, default: true, update_allowed: true}
  description: {type: string, update_allowed: true}
  projects:
    type: list
    resolve: keystone.project
    default: []
    update_allowed: true
    items:
      type: string
      constraints:
        - custom_constraint: keystone.project
