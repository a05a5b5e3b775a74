name: OS::Octavia::AvailabilityZone
description: A zone that load balancers can be placed in
properties:
  description: {type: string, default: '', update_allowed: true}
  enabled: {type: boolean, default: true, update_allowed: true}
  name: {type: string, update_allowed: true}
  availability_zone_profile:
    type: string
    required: true
    resolve: octavia.availabilityzoneprofile
    constraints:
      - custom_constraint: octavia.availabilityzoneprofile
attributes:
  availability_zone_profile_id: {type: string}
