name: OS::Cinder::QoSSpecs
description: A named set of limits on volume performance
properties:
  name: {type: string}
  specs: {type: map, required: true, update_allowed: true}
