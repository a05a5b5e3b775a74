name: OS::Heat::AccessPolicy
description: Lists the resources that a stack's user may read
properties:
  AllowedResources:
    description: The resources that Heat would let the user read
    type: list
    required: true
