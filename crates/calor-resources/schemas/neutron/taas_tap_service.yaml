name: OS::Neutron::TaaS::TapService
description: The port that receives mirrored traffic
properties:
  name: {type: string, default: '', update_allowed: true}
  description: {type: string, default: '', update_allowed: true}
  port:
    type: string
    required: true
    resolve: neutron.port
    constraints:
      - custom_constraint: neutron.port
