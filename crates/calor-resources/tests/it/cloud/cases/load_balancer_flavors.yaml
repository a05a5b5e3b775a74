- step: create
  account: admin
  resources:
    profile:
      type: OS::Octavia::FlavorProfile
      properties: {provider_name: amphora, flavor_data: '{"loadbalancer_topology": "SINGLE"}'}
    flavor: {type: OS::Octavia::Flavor, properties: {flavor_profile: {get_resource: profile}, description: Small}}
    place:
      type: OS::Octavia::AvailabilityZoneProfile
      properties: {provider_name: amphora, availability_zone_data: '{"compute_zone": "nova"}'}
    zone: {type: OS::Octavia::AvailabilityZone, properties: {name: ~~-east, availability_zone_profile: {get_resource: place}}}
  outputs:
    profile: [{get_attr: [flavor, flavor_profile_id]}, "@profile"]
    zone: [{get_resource: zone}, ~~-east]
  holds:
    load-balancer lbaas/flavors/@flavor: {flavor: {enabled: true, description: Small*}}
  meddle:
    - [load-balancer, PUT, lbaas/flavors/@flavor, {flavor: {enabled: false}}]
    - [load-balancer, DELETE, lbaas/availabilityzones/@zone]
  drifts: [flavor.enabled, zone]
- step: rename
  resources:
    profile: {properties: {name: ~~-single}}
    flavor: {properties: {name: ~~-small}}
    place: {properties: {name: ~~-nova}}
    zone: {properties: {name: ~~-west, enabled: false}}
  replaces: [zone]
  holds:
    load-balancer lbaas/flavorprofiles/@profile: {flavorprofile: {name: ~~-single}}
    load-balancer lbaas/flavors/@flavor: {flavor: {name: ~~-small}}
    load-balancer lbaas/availabilityzones/~~-west: {availability_zone: {enabled: false}}
  imports: true
