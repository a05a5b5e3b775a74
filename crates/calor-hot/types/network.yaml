heat_template_version: 2021-04-16

description: A routed network with one subnet, and a security group that admits all of that subnet

parameters:
  name:
    description: The network's name
    type: string
  router:
    description: The router that the subnet joins
    type: string
  cidr:
    description: The subnet's addresses
    type: string
    default: &usual_cidr 10.0.80.0/24
  allocation_pools:
    description: The addresses that ports are given. With another `cidr`, the default is all of it
    type: json
    default: &usual_pools [{start: 10.0.80.10, end: 10.0.80.150}]
  dns_nameservers:
    description: The name servers that DHCP announces
    type: comma_delimited_list
    default: [84.200.69.80, 84.200.70.40]
  ip_version:
    description: 4 or 6
    type: number
    default: 4

conditions:
  is_ipv6: {equals: [{get_param: ip_version}, 6]}
  pools_were_left_behind:
    and:
      - equals: [{get_param: allocation_pools}, *usual_pools]
      - not: {equals: [{get_param: cidr}, *usual_cidr]}

resources:
  network:
    type: OS::Neutron::Net
    properties:
      name: {get_param: name}

  subnet:
    type: OS::Neutron::Subnet
    properties:
      name: ""
      network: {get_resource: network}
      cidr: {get_param: cidr}
      ip_version: {get_param: ip_version}
      allocation_pools: {if: [{not: pools_were_left_behind}, {get_param: allocation_pools}]}
      dns_nameservers: {get_param: dns_nameservers}

  router_interface:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_param: router}
      subnet: {get_resource: subnet}

  security_group:
    type: OS::Neutron::SecurityGroup
    properties:
      name:
        str_replace:
          template: allow all from CIDR (Neutron subnet SUBNET)
          params: {CIDR: {get_attr: [subnet, cidr]}, SUBNET: {get_resource: subnet}}
      description: {list_join: [" ", [Admits the network, {get_param: name}]]}
      rules:
        - ethertype: {if: [is_ipv6, IPv6, IPv4]}
          remote_ip_prefix: {get_attr: [subnet, cidr]}

outputs:
  OS::stack_id:
    value: {get_resource: network}
  network:
    description: The network's id, which `get_resource` gives too
    value: {get_resource: network}
  subnet:
    description: The subnet's id
    value: {get_resource: subnet}
  cidr:
    description: The subnet's addresses, as Neutron has them
    value: {get_attr: [subnet, cidr]}
  security_group:
    description: The security group's id
    value: {get_resource: security_group}
