name: OS::Neutron::Subnet
description: A range of addresses on a network
properties:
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
  subnetpool:
    description: The name or id of the pool to cut it from
    type: string
    resolve: neutron.subnetpool
    constraints:
      - custom_constraint: neutron.subnetpool
  prefixlen:
    description: The length of the prefix to take from the pool
    type: integer
    constraints:
      - range: {min: 0}
  cidr:
    description: Its addresses, such as `192.0.2.0/24`
    type: string
    constraints:
      - custom_constraint: net_cidr
  value_specs:
    description: Further fields for the request, passed on as they are
    type: map
    default: {}
    update_allowed: true
  name:
    description: Its name in the cloud
    type: string
    update_allowed: true
  ip_version:
    description: The version of IP
    type: integer
    default: 4
    constraints:
      - allowed_values: [4, 6]
  dns_nameservers:
    description: The name servers that guests are told of
    type: list
    default: []
    update_allowed: true
  gateway_ip:
    description: The gateway's address; the first address if unset, and none if empty
    type: string
    update_allowed: true
  enable_dhcp:
    description: Whether guests get their addresses by DHCP
    type: boolean
    default: true
    update_allowed: true
  allocation_pools:
    description: The ranges that ports get addresses from
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        start:
          description: The first address
          type: string
          required: true
          constraints:
            - custom_constraint: ip_addr
        end:
          description: The last address
          type: string
          required: true
          constraints:
            - custom_constraint: ip_addr
  tenant_id:
    description: The project that owns it
    type: string
  host_routes:
    description: The routes that guests are told of
    type: list
    update_allowed: true
    items:
      type: map
      schema:
        destination:
          description: The network to reach
          type: string
          required: true
          constraints:
            - custom_constraint: net_cidr
        nexthop:
          description: The address to reach it through
          type: string
          required: true
          constraints:
            - custom_constraint: ip_addr
  ipv6_ra_mode:
    description: What the router advertises
    type: string
    constraints:
      - allowed_values: [dhcpv6-stateful, dhcpv6-stateless, slaac]
  ipv6_address_mode:
    description: How guests get their IPv6 addresses
    type: string
    constraints:
      - allowed_values: [dhcpv6-stateful, dhcpv6-stateless, slaac]
  segment:
    description: The name or id of the segment that it lies on
    type: string
    update_allowed: true
    resolve: neutron.segment
    constraints:
      - custom_constraint: neutron.segment
  tags:
    description: Labels to find it by
    type: list
    update_allowed: true
    items: {type: string}
attributes:
  name:
    description: Its name in the cloud
    type: string
  network_id:
    description: The id of its network
    type: string
  tenant_id:
    description: The project that owns it
    type: string
  allocation_pools:
    description: The ranges that ports get addresses from
    type: list
  gateway_ip:
    description: The gateway's address
    type: string
  host_routes:
    description: The routes that guests are told of
    type: list
  ip_version:
    description: The version of IP
    type: string
  cidr:
    description: Its addresses, such as `192.0.2.0/24`
    type: string
  dns_nameservers:
    description: The name servers that guests are told of
    type: list
  enable_dhcp:
    description: Whether guests get their addresses by DHCP
    type: string
