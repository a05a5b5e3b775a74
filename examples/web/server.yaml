heat_template_version: 2021-04-16

description: One web server, with a floating IP and a data volume.

parameters:
  name: {type: string}
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  firewall: {type: string}
  public_network: {type: string}
  greeting: {type: string}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      security_groups: [{get_param: firewall}]

  server:
    type: OS::Nova::Server
    properties:
      name: {get_param: name}
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks:
        - port: {get_resource: port}
      user_data_format: RAW
      user_data:
        str_replace:
          template: {get_file: boot.sh}
          params:
            "@GREETING@": {get_param: greeting}

  address:
    type: OS::Neutron::FloatingIP
    properties:
      floating_network: {get_param: public_network}
      port_id: {get_resource: port}

  volume:  # calor: allow unprotected-volume -- it goes with its server
    type: OS::Cinder::Volume
    properties:
      size: 1

  attachment:
    type: OS::Cinder::VolumeAttachment
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: volume}

outputs:
  url:
    value:
      make_url:
        scheme: http
        host: {get_attr: [address, floating_ip_address]}
