heat_template_version: 2021-04-16

description: A server for each format of user data.

resources:
  script:
    type: OS::Heat::SoftwareConfig
    properties:
      config: &script |
        #!/bin/sh
        echo café >> /root/ran
        echo said aloud

  settings:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files: [{path: /root/written, content: by cloud-config}]

  both:
    type: OS::Heat::MultipartMime
    properties:
      parts:
        - config: {get_resource: settings}
        - config: {get_resource: script}

  raw:
    type: OS::Nova::Server
    properties:
      <<: &server {image: cirros, flavor: m1.tiny, networks: [{network: private}]}
      name: raw
      user_data_format: RAW
      user_data: *script

  cfntools:
    type: OS::Nova::Server
    metadata: {role: web}
    properties:
      <<: *server
      name: cfntools
      user_data_format: HEAT_CFNTOOLS
      user_data: *script

  software:
    type: OS::Nova::Server
    metadata: {role: web}
    properties:
      <<: *server
      name: software
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_resource: both}
