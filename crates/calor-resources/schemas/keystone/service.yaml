name: OS::Keystone::Service
description: A service in the catalog
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  type: {type: string, required: true, update_allowed: true}
  enabled: {type: boolean, default: true, update_allowed: true}
