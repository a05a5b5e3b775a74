name: OS::Cinder::QoSAssociation
description: Applies QoS limits to volume types
properties:
  qos_specs:
    type: string
    required: true
    resolve: cinder.qos_specs
    constraints:
      - custom_constraint: cinder.qos_specs
  volume_types:
    type: list
    required: true
    update_allowed: true
    resolve: cinder.vtype
    items:
      type: string
      constraints:
        - custom_constraint: cinder.vtype
