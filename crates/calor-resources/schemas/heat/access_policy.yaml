name: OS::Heat::AccessPolicy
description: Lists the resources that a stack's user may read
properties:
  AllowedResources: {type: list, required: true}
