name: OS::Neutron::Port
description: A place on a network, with its addresses
properties:
  name:
    description: Its name in the cloud
    type: string
    update_allowed: true
  network_id:
    description: The old name of `network`
    type: string
    support: hidden
    dropped: true
    constraints:
      - custom_constraint: neutron.network
  network:
    description: The name or id of its network
    type: string
    required: true
    formerly: [network_id]
    resolve: neutron.network
    constraints:
      - custom_constraint: neutron.network
  device_id:
    description: The id of the server or router that uses it
    type: string
    default: ''
    update_allowed: true
  device_owner:
    description: The kind of thing that uses it
    type: string
    default: ''
    update_allowed: true
  fixed_ips:
    description: Its addresses, each with its subnet
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        subnet_id:
          description: The old name of `subnet`
          type: string
          support: hidden
          dropped: true
          constraints:
            - custom_constraint: neutron.subnet
        subnet:
          description: The name or id of the subnet to take an address from
          type: string
          formerly: [subnet_id]
          resolve: neutron.subnet
          constraints:
            - custom_constraint: neutron.subnet
        ip_address:
          description: The address to ask for
          type: string
          constraints:
            - custom_constraint: ip_addr
  security_groups:
    description: Its security groups
    type: list
    resolve: neutron.security_group
    update_allowed: true
  replacement_policy:
    description: '`REPLACE_ALWAYS` makes a new port on every update'
    type: string
    support: hidden
    default: AUTO
    update_allowed: true
    constraints:
      - allowed_values: [REPLACE_ALWAYS, AUTO]
  dns_name:
    description: Its host name in DNS
    type: string
    update_allowed: true
    constraints:
      - custom_constraint: dns_name
  tags:
    description: Labels to find it by
    type: list
    update_allowed: true
    items: {type: string}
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
attributes:
  admin_state_up:
    description: Whether it carries traffic
    type: string
  device_id:
    description: The id of the server or router that uses it
    type: string
  device_owner:
    description: The kind of thing that uses it
    type: string
  fixed_ips:
    description: Its addresses, each with its subnet
    type: list
  mac_address:
    description: Its MAC address
    type: string
  name:
    description: Its name in the cloud
    type: string
  network_id:
    description: The id of its network
    type: string
  security_groups:
    description: Its security groups
    type: list
  status:
    description: Its state, such as `ACTIVE`
    type: string
  tenant_id:
    description: The project that owns it
    type: string
  allowed_address_pairs:
    description: Other addresses that it may send from
    type: list
  subnets:
    description: All about the subnet of each of its addresses
    type: list
  port_security_enabled:
    description: Whether it filters traffic
    type: boolean
  qos_policy_id:
    description: The id of its QoS policy
    type: string
  dns_assignment:
    description: Its names in DNS
    type: map
  network:
    description: All about its network
    type: map
  propagate_uplink_status:
    description: Whether its link follows the physical one
    type: boolean
