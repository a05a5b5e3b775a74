- step: create
  imports: true
  resources:
    net: {type: OS::Neutron::Net}
    parent: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
    red: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
    blue: {type: OS::Neutron::Port, properties: {network: {get_resource: net}}}
    trunk:
      type: OS::Neutron::Trunk
      properties:
        port: {get_resource: parent}
        description: VLANs
        sub_ports: [{port: {get_resource: red}, segmentation_type: vlan, segmentation_id: 10}]
  outputs:
    port: [{get_attr: [trunk, port_id]}, "@parent"]
  holds:
    network trunks/@trunk: {trunk: {description: "VLANs [calor-*", sub_ports: [{port_id: "@red", segmentation_id: 10}]}}
  meddle:
    - [network, PUT, trunks/@trunk/add_subports, {sub_ports: [{port_id: "@blue", segmentation_type: vlan, segmentation_id: 99}]}]
  drifts: [trunk.sub_ports]
- step: give the VLAN to another port
  resources:
    trunk:
      properties:
        name: ~~-trunk
        sub_ports:
          - {port: {get_resource: blue}, segmentation_type: vlan, segmentation_id: 10}
          - {port: {get_resource: red}, segmentation_type: vlan, segmentation_id: 20}
  holds:
    network trunks/@trunk:
      trunk: {name: ~~-trunk, sub_ports: [{port_id: "@blue", segmentation_id: 10}, {port_id: "@red", segmentation_id: 20}]}
- step: drop the subports, and one of their ports
  resources:
    red: null
    trunk: {properties: {sub_ports: null}}
  holds:
    network trunks/@trunk: {trunk: {sub_ports: []}}
