heat_template_version: 2021-04-16

description: One server that runs a Python program as a service, and says when that answers.

parameters:
  image: {type: string}
  flavor: {type: string}
  network: {type: string}
  subnet: {type: string}
  group: {type: string}
  program: {type: string}
  number: {type: number, description: The TCP port.}
  upstream: {type: string, default: ''}

resources:
  port:
    type: OS::Neutron::Port
    properties:
      network: {get_param: network}
      fixed_ips: [{subnet: {get_param: subnet}}]
      security_groups: [{get_param: group}]

  handle:
    type: OS::Heat::WaitConditionHandle

  setup:
    type: OS::Heat::CloudConfig
    properties:
      cloud_config:
        write_files:
          - path: /opt/tier.py
            content: {get_param: program}
          - path: /etc/systemd/system/tier.service
            content:
              str_replace:
                template: |
                  [Service]
                  ExecStart=/usr/bin/python3 /opt/tier.py PORT UPSTREAM
                  [Install]
                  WantedBy=multi-user.target
                params: {PORT: {get_param: number}, UPSTREAM: {get_param: upstream}}
        runcmd:
          - systemctl enable --now tier
          - str_replace:
              template: |
                status=FAILURE
                for try in $(seq 100); do
                    curl --fail --silent --max-time 5 localhost:PORT/health && status=SUCCESS && break
                    sleep 0.2
                done
                SIGNAL --data-binary "{\"status\": \"$status\"}"
              params: {PORT: {get_param: number}, SIGNAL: {get_attr: [handle, curl_cli]}}

  server:
    type: OS::Nova::Server
    properties:
      image: {get_param: image}
      flavor: {get_param: flavor}
      networks: [{port: {get_resource: port}}]
      user_data_format: RAW
      user_data: {get_resource: setup}

  ready:
    type: OS::Heat::WaitCondition
    properties:
      handle: {get_resource: handle}
      timeout: 600

outputs:
  port: {value: {get_resource: port}}
  address: {value: {get_attr: [port, fixed_ips, 0, ip_address]}}
