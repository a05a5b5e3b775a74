name: OS::Nova::Server
description: A virtual or bare-metal machine
snapshot_on_delete: true
properties:
  name:
    description: Its name in the cloud
    type: string
    update_allowed: true
  image:
    description: The name or id of the image to boot
    type: string
    update_allowed: true
    resolve: glance.image
    constraints:
      - custom_constraint: glance.image
  block_device_mapping:
    description: Volumes to attach at boot, in the older form
    type: list
    items:
      type: map
      schema:
        device_name:
          description: The device to ask for, such as `vda`
          type: string
          required: true
        volume_id:
          description: An existing volume
          type: string
          resolve: cinder.volume
          constraints:
            - custom_constraint: cinder.volume
        snapshot_id:
          description: A snapshot to make the volume from
          type: string
          resolve: cinder.snapshot
          constraints:
            - custom_constraint: cinder.snapshot
        volume_size:
          description: The new volume's size in GiB
          type: integer
        delete_on_termination:
          description: Whether the volume is deleted with the server
          type: boolean
  block_device_mapping_v2:
    description: Disks to attach at boot
    type: list
    items:
      type: map
      schema:
        device_name:
          description: The device to ask for, such as `vda`
          type: string
        volume_id:
          description: An existing volume
          type: string
          resolve: cinder.volume
          constraints:
            - custom_constraint: cinder.volume
        image_id:
          description: The old name of `image`
          type: string
          support: hidden
          dropped: true
          constraints:
            - custom_constraint: glance.image
        image:
          description: The name or id of an image to make the volume from
          type: string
          formerly: [image_id]
          resolve: glance.image
          constraints:
            - custom_constraint: glance.image
        snapshot_id:
          description: A snapshot to make the volume from
          type: string
          resolve: cinder.snapshot
          constraints:
            - custom_constraint: cinder.snapshot
        swap_size:
          description: The size of a swap disk in MiB
          type: integer
        ephemeral_size:
          description: The size of a local scratch disk in GiB
          type: integer
          constraints:
            - range: {min: 1}
        ephemeral_format:
          description: The scratch disk's file system
          type: string
          constraints:
            - allowed_values: [ext2, ext3, ext4, xfs, ntfs]
        device_type:
          description: What the guest sees it as
          type: string
          constraints:
            - allowed_values: [cdrom, disk]
        disk_bus:
          description: The bus that it hangs on
          type: string
          constraints:
            - allowed_values: [ide, lame_bus, sata, scsi, usb, virtio]
        boot_index:
          description: Its place in the boot order; negative if it does not boot
          type: integer
        volume_size:
          description: The new volume's size in GiB
          type: integer
        delete_on_termination:
          description: Whether the volume is deleted with the server
          type: boolean
        volume_type:
          description: The new volume's class of storage
          type: string
          constraints:
            - custom_constraint: cinder.vtype
  flavor:
    description: The name or id of its size
    type: string
    required: true
    update_allowed: true
    resolve: nova.flavor
    constraints:
      - custom_constraint: nova.flavor
  flavor_update_policy:
    description: What a new `flavor` does to it
    type: string
    default: RESIZE
    update_allowed: true
    constraints:
      - allowed_values: [RESIZE, REPLACE]
  image_update_policy:
    description: What a new `image` does to it
    type: string
    default: REBUILD
    update_allowed: true
    constraints:
      - allowed_values: [REBUILD, REPLACE, REBUILD_PRESERVE_EPHEMERAL]
  key_name:
    description: The key pair that may log in
    type: string
    constraints:
      - custom_constraint: nova.keypair
  admin_user:
    description: No longer used; make users with cloud-init
    type: string
    support: hidden
  availability_zone:
    description: The zone to place it in
    type: string
  security_groups:
    description: The security groups of the ports that it makes
    type: list
    resolve: neutron.security_group
    default: []
  networks:
    description: Its network interfaces, in order
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        uuid:
          description: The old name of `network`
          type: string
          support: hidden
          dropped: true
          constraints:
            - custom_constraint: neutron.network
        network:
          description: The name or id of the network to make a port on
          type: string
          formerly: [uuid]
          resolve: neutron.network
          constraints:
            - custom_constraint: neutron.network
        allocate_network:
          description: Lets Nova find a network (`auto`) or attach none (`none`)
          type: string
          update_allowed: true
          constraints:
            - allowed_values: [none, auto]
        fixed_ip:
          description: The address to ask for
          type: string
          constraints:
            - custom_constraint: ip_addr
        port:
          description: The name or id of an existing port
          type: string
          resolve: neutron.port
          constraints:
            - custom_constraint: neutron.port
        port_extra_properties:
          description: More settings for the port that is made
          type: map
          update_allowed: true
          schema:
            value_specs:
              description: Further fields for the request, passed on as they are
              type: map
              default: {}
              update_allowed: true
            admin_state_up:
              description: Whether it carries traffic
              type: boolean
              default: true
              update_allowed: true
            mac_address:
              description: The MAC address to ask for
              type: string
              constraints:
                - custom_constraint: mac_addr
            allowed_address_pairs:
              description: Other addresses that it may send from
              type: list
              update_allowed: true
              items:
                type: map
                schema:
                  mac_address:
                    description: The MAC address; the port's own if unset
                    type: string
                    constraints:
                      - custom_constraint: mac_addr
                  ip_address:
                    description: The address or network
                    type: string
                    required: true
                    constraints:
                      - custom_constraint: ip_or_cidr
            binding:vnic_type:
              description: The kind of virtual network card
              type: string
              default: normal
              update_allowed: true
              constraints:
                - allowed_values: [normal, direct, macvtap, direct-physical, baremetal, virtio-forwarder, smart-nic]
            port_security_enabled:
              description: Whether it filters traffic
              type: boolean
              update_allowed: true
            qos_policy:
              description: The name or id of its QoS policy
              type: string
              resolve: neutron.qos_policy
              update_allowed: true
              constraints:
                - custom_constraint: neutron.qos_policy
            propagate_uplink_status:
              description: Whether its link follows the physical one
              type: boolean
              update_allowed: true
            no_fixed_ips:
              description: Whether it goes without an address
              type: boolean
              default: false
              update_allowed: true
        subnet:
          description: The name or id of the subnet to take an address from
          type: string
          resolve: neutron.subnet
        floating_ip:
          description: The id of a floating address to point at it
          type: string
        tag:
          description: A label by which the guest can tell the interface
          type: string
  scheduler_hints:
    description: Hints on where to place it, such as `group`
    type: map
  metadata:
    description: Keys and values that the guest can read
    type: map
    default: {}
    update_allowed: true
  user_data_format:
    description: How `user_data` is wrapped; `RAW` adds only calor's certificate, if it needs that
    type: string
    default: HEAT_CFNTOOLS
    constraints:
      - allowed_values: [HEAT_CFNTOOLS, RAW, SOFTWARE_CONFIG]
  software_config_transport:
    description: How the guest fetches its deployments
    type: string
    default: POLL_SERVER_CFN
    update_allowed: true
    constraints:
      - allowed_values: [POLL_SERVER_CFN, POLL_SERVER_HEAT, POLL_TEMP_URL, ZAQAR_MESSAGE]
  user_data_update_policy:
    description: What new `user_data` does to it
    type: string
    default: REPLACE
    update_allowed: true
    constraints:
      - allowed_values: [REPLACE, IGNORE, REBUILD]
  user_data:
    description: The text that it boots with, or the id of a config
    type: string
    default: ''
    update_allowed: true
  reservation_id:
    description: An id shared by servers that are asked for together
    type: string
  config_drive:
    description: Whether metadata comes on a disk
    type: boolean
  diskConfig:
    description: Whether Nova resizes the root partition
    type: string
    constraints:
      - allowed_values: [AUTO, MANUAL]
  personality:
    description: Files to put on its disk, by path
    type: map
    support: deprecated
    default: {}
  admin_pass:
    description: The administrator's password
    type: string
    update_allowed: true
    secret: true
  tags:
    description: Labels to find it by
    type: list
    update_allowed: true
    items: {type: string}
  deployment_swift_data:
    description: Where in Swift its deployments are published
    type: map
    default: {}
    update_allowed: true
    schema:
      container:
        description: The container's name
        type: string
        constraints:
          - length: {min: 1}
      object:
        description: The object's name
        type: string
        constraints:
          - length: {min: 1}
attributes:
  name:
    description: Its name in the cloud
    type: string
  addresses:
    description: Details of each address, by network name and id
    type: map
  networks:
    description: Its addresses, by network name and id
    type: map
  first_address:
    description: One of its addresses
    type: any
    support: hidden
  instance_name:
    description: Its name on the hypervisor
    type: string
  accessIPv4:
    description: The IPv4 address that it is marked as reachable at
    type: string
    support: deprecated
  accessIPv6:
    description: The IPv6 address that it is marked as reachable at
    type: string
    support: deprecated
  console_urls:
    description: The URLs of its consoles, by kind
    type: map
  tags:
    description: Labels to find it by
    type: list
  os_collect_config:
    description: The settings of the agent in the guest
    type: map
    volatile: true
