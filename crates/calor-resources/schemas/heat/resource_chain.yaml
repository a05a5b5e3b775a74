name: OS::Heat::ResourceChain
description: One resource of each listed type, all with the same properties
any_attribute: true
properties:
  resources:
    description: The members' types, in order
    type: list
    required: true
    update_allowed: true
  concurrent:
    description: Whether members are made together instead of in turn
    type: boolean
    default: false
  resource_properties:
    description: The properties that every member gets
    type: map
attributes:
  refs:
    description: What `get_resource` gives for each member, in order
    type: list
  attributes:
    description: Followed by an attribute's name, that attribute by member name
    type: map
