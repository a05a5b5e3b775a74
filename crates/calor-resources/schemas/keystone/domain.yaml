name: OS::Keystone::Domain
description: A namespace for projects, users and groups
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  enabled: {type: boolean, default: true, update_allowed: true}
