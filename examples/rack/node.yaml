heat_template_version: 2021-04-16

description: A server that stands for a bare-metal machine.

parameters:
  name: {type: string}
  image: {type: string}
  flavor: {type: string}
  network: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}

  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: port}
      user_data_format: RAW

outputs:
  server:
    value: {get_resource: server}
  mac:
    value: {get_attr: [port, mac_address]}
