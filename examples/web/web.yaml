heat_template_version: 2021-04-16

description: A private network with a router, and a group of web servers on it.

parameters:
  count:
    type: number
    description: How many servers to run.
    default: 2
    constraints:
      - range: {min: 0, max: 200}
  image:
    type: string
    default: cirros
    constraints:
      - custom_constraint: glance.image
  flavor:
    type: string
    default: m1.tiny
    constraints:
      - custom_constraint: nova.flavor
  public_network:
    type: string
    description: Where floating IPs come from.
    default: public
    constraints:
      - custom_constraint: neutron.network
  greeting:
    type: string
    description: What each server's page says.
    default: Hello

resources:
  network:
    type: OS::Neutron::Net

  subnet:
    type: OS::Neutron::Subnet
    properties:
      network: {get_resource: network}
      cidr: 10.20.0.0/24

  router:
    type: OS::Neutron::Router
    properties:
      external_gateway_info:
        network: {get_param: public_network}

  uplink:
    type: OS::Neutron::RouterInterface
    properties:
      router: {get_resource: router}
      subnet: {get_resource: subnet}

  firewall:
    type: OS::Neutron::SecurityGroup
    properties:
      rules:
        - {protocol: icmp}
        - {protocol: tcp, port_range_min: 80, port_range_max: 80}

  fleet:
    type: OS::Heat::ResourceGroup
    depends_on: uplink
    properties:
      count: {get_param: count}
      resource_def:
        type: server.yaml
        properties:
          name: web-%index%
          image: {get_param: image}
          flavor: {get_param: flavor}
          network: {get_resource: network}
          firewall: {get_resource: firewall}
          public_network: {get_param: public_network}
          greeting: {get_param: greeting}

outputs:
  urls:
    description: Where the servers answer.
    value: {get_attr: [fleet, url]}
