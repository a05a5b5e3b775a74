name: OS::Heat::CloudConfig
description: A map written out as cloud-init's `#cloud-config` text
properties:
  cloud_config: {type: map}
attributes:
  config: {type: string}
