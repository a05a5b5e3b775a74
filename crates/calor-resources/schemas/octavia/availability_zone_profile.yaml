name: OS::Octavia::AvailabilityZoneProfile
description: A provider's settings for an availability zone
properties:
  name: {type: string, update_allowed: true}
  availability_zone_data:
    type: string
    required: true
    update_allowed: true
    constraints:
      - custom_constraint: json_string
  provider_name: {type: string, update_allowed: true}
