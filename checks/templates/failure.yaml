heat_template_version: 2021-04-16

description: A server whose script prints a secret and fails before it signals.

parameters:
  password: {type: string, hidden: true, default: correct-horse-battery}

resources:
  key:
    type: OS::Nova::KeyPair
    properties: {name: made, save_private_key: true}

  handle:
    type: OS::Heat::WaitConditionHandle

  server:
    type: OS::Nova::Server
    properties:
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: RAW
      user_data:
        str_replace:
          template: |
            #!/bin/sh
            set -ex
            echo "KEY"
            echo logging in with PASSWORD
            echo SIGNAL
            no-such-program
          params:
            PASSWORD: {get_param: password}
            KEY: {get_attr: [key, private_key]}
            SIGNAL: {get_attr: [handle, curl_cli]}

  ready:
    type: OS::Heat::WaitCondition
    depends_on: server
    properties: {handle: {get_resource: handle}, timeout: 20}
