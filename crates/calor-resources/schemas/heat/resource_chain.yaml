name: OS::Heat::ResourceChain
description: One resource of each listed type, all with the same properties
any_attribute: true
properties:
  resources: {type: list, required: true, update_allowed: true}
  concurrent: {type: boolean, default: false}
  resource_properties: {type: map}
attributes:
  refs: {type: list}
  attributes: {type: map}
