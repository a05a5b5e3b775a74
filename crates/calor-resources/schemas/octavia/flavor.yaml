name: OS::Octavia::Flavor
description: A size of load balancer
properties:
  description: {type: string, default: '', update_allowed: true}
  enabled: {type: boolean, default: true, update_allowed: true}
  name: {type: string, update_allowed: true}
  flavor_profile:
    type: string
    required: true
    resolve: octavia.flavorprofile
    constraints:
      - custom_constraint: octavia.flavorprofile
attributes:
  flavor_profile_id: {type: string}
