name: OS::Neutron::QoSPolicy
description: A set of traffic rules for ports and networks
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  shared: {type: boolean, default: false, update_allowed: true}
  tenant_id: {type: string}
attributes:
  rules: {type: list, volatile: true}
