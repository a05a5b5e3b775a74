heat_template_version: 2021-04-16

description: Two networks with both families on one router, and a server on each. Only ping gets in.

resources:
  router:
    type: OS::Neutron::Router
    properties: {external_gateway_info: {network: public}}

  group:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: icmp}
        - {protocol: icmp, ethertype: IPv6}
        - {protocol: tcp, port_range_min: 22, port_range_max: 22, remote_ip_prefix: 198.18.0.0/16}

  east:
    type: side.yaml
    properties: {router: {get_resource: router}, group: {get_resource: group}, number: 1}

  west:
    type: side.yaml
    properties: {router: {get_resource: router}, group: {get_resource: group}, number: 2}

  floating:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public, port_id: {get_attr: [east, port]}}

  shared:
    type: OS::Neutron::FloatingIP
    properties: {floating_network: public}

  forward:
    type: OS::Neutron::FloatingIPPortForward
    properties:
      floating_ip: {get_resource: shared}
      external_port: 2222
      protocol: tcp
      internal_port: {get_attr: [west, port]}
      internal_ip_address: 10.30.2.10
      internal_port_number: 22

outputs:
  floating: {value: {get_attr: [floating, floating_ip_address]}}
  shared: {value: {get_attr: [shared, floating_ip_address]}}
