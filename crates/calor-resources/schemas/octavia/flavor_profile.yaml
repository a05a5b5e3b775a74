name: OS::Octavia::FlavorProfile
description: A provider's settings for a flavor
properties:
  name: {type: string, update_allowed: true}
  flavor_data:
    type: string
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: json_string
  provider_name: {type: string, update_allowed: true}
