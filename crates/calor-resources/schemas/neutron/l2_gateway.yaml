name: OS::Neutron::L2Gateway
description: Switches that bridge virtual networks to physical ones
properties:
  name: {type: string, required: true, update_allowed: true}
  devices:
    type: list
    required: true
    update_allowed: true
    items:
      type: map
      schema:
        device_name: {type: string, required: true}
        interfaces:
          type: list
          required: true
          items:
            type: map
            schema:
              name: {type: string, required: true}
              segmentation_id: {type: list}
