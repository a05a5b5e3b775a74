- step: create
  imports: true
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.1.0.0/24}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    leg: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    port: {type: OS::Neutron::Port, properties: {network: {get_resource: net}, fixed_ips: [{ip_address: 10.1.0.9}]}}
    ip: {type: OS::Neutron::FloatingIP, properties: {floating_network: public}}
    web:
      type: OS::Neutron::FloatingIPPortForward
      properties:
        floating_ip: {get_resource: ip}
        protocol: tcp
        external_port: 80
        internal_port: {get_resource: port}
        internal_ip_address: 10.1.0.9
        internal_port_number: 8080
  holds:
    network floatingips/@ip/port_forwardings: {port_forwardings: [{id: "@web", external_port: 80, internal_port: 8080, internal_port_id: "@port"}]}
  meddle:
    - [network, PUT, floatingips/@ip/port_forwardings/@web, {port_forwarding: {internal_port: 9090}}]
  drifts: [web.internal_port_number]
- step: change the outer port
  resources:
    web: {properties: {external_port: 443}}
  holds:
    network floatingips/@ip/port_forwardings: {port_forwardings: [{id: "@web", external_port: 443, internal_port: 8080}]}
  meddle:
    - [network, DELETE, floatingips/@ip/port_forwardings/@web]
  drifts: [web]
