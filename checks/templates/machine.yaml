heat_template_version: 2021-04-16

description: A deployment that formats a volume, which takes a kernel of the guest's own.

parameters:
  installer: {type: string}
  attached: {type: boolean, default: true}

conditions:
  is_attached: {get_param: attached}

resources:
  server:
    type: OS::Nova::Server
    properties:
      name: check
      image: cirros
      flavor: m1.tiny
      networks: [{network: private}]
      user_data_format: SOFTWARE_CONFIG
      user_data: {get_param: installer}

  data:
    type: OS::Cinder::Volume
    properties: {size: 1}

  attachment:
    type: OS::Cinder::VolumeAttachment
    condition: is_attached
    properties:
      instance_uuid: {get_resource: server}
      volume_id: {get_resource: data}

  script:
    type: OS::Heat::SoftwareConfig
    properties:
      group: script
      inputs: [{name: volume}]
      outputs: [{name: kind}]
      config: |
        #!/bin/sh
        set -eu
        device=/dev/disk/by-id/virtio-$(echo "$volume" | cut -c -20)
        mkfs.ext4 -q "$device"
        mount "$device" /mnt
        echo kept >/mnt/data
        umount /mnt
        systemd-detect-virt >"$heat_outputs_path.kind"

  format:
    type: OS::Heat::SoftwareDeployment
    depends_on: attachment
    properties:
      server: {get_resource: server}
      config: {get_resource: script}
      input_values: {volume: {get_resource: data}}

outputs:
  kind: {value: {get_attr: [format, kind]}}
  address: {value: {get_attr: [server, first_address]}}
