name: OS::Manila::ShareType
description: A class of storage that shares can ask for
properties:
  name: {type: string, required: true}
  is_public: {type: boolean, default: true}
  driver_handles_share_servers: {type: boolean, required: true}
  extra_specs: {type: map, update_allowed: true}
  snapshot_support: {type: boolean, default: true}
