name: OS::Heat::CloudConfig
description: A map written out as cloud-init's `#cloud-config` text
properties:
  cloud_config:
    description: The settings for cloud-init
    type: map
attributes:
  config:
    description: The `#cloud-config` text
    type: string
