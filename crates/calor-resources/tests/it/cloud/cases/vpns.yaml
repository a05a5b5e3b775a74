- step: create
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.61.0.0/24}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    # Nothing names it, and the service cannot be made without it.
    joint: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    service: {type: OS::Neutron::VPNService, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    ike: {type: OS::Neutron::IKEPolicy, properties: {ike_version: v2, description: Keys}}
    ipsec: {type: OS::Neutron::IPsecPolicy, properties: {lifetime: {value: 900}}}
    idle_ike: {type: OS::Neutron::IKEPolicy, properties: {lifetime: {value: 600}}}
    idle_ipsec: {type: OS::Neutron::IPsecPolicy}
    tunnel:
      type: OS::Neutron::IPsecSiteConnection
      properties:
        vpnservice_id: {get_resource: service}
        ikepolicy_id: {get_resource: ike}
        ipsecpolicy_id: {get_resource: ipsec}
        peer_address: 192.0.2.77
        peer_id: far.example.org
        peer_cidrs: [10.62.0.0/24, 10.63.0.0/24]
        psk: between-the-sites
        dpd: {actions: restart, interval: 10}
  outputs:
    description: [{get_attr: [ike, description]}, Keys]
    status: [{get_attr: [service, status]}, ACTIVE]
    dpd: [{get_attr: [tunnel, dpd]}, {action: restart, interval: 10, timeout: 120}]
  holds:
    network vpn/ikepolicies/@ike: {ikepolicy: {ike_version: v2, pfs: group5, name: ~~-ike-*}}
    network vpn/ipsecpolicies/@ipsec: {ipsecpolicy: {lifetime: {units: seconds, value: 900}}}
    network vpn/ipsec-site-connections/@tunnel:
      ipsec_site_connection: {psk: between-the-sites, peer_cidrs: [10.62.0.0/24, 10.63.0.0/24], mtu: 1500}
  meddle:
    - [network, PUT, vpn/ikepolicies/@idle_ike, {ikepolicy: {pfs: group14}}]
    - [network, DELETE, vpn/ipsecpolicies/@idle_ipsec]
    - [network, PUT, vpn/ipsec-site-connections/@tunnel, {ipsec_site_connection: {psk: another}}]
  drifts: [idle_ike.pfs, idle_ipsec, tunnel.psk]
- step: change in place
  resources:
    service: {properties: {description: Our end}}
    idle_ike: {properties: {lifetime: null, encryption_algorithm: aes-256}}
    idle_ipsec: {properties: {name: spare}}
    tunnel: {properties: {name: tunnel, admin_state_up: false}}
  holds:
    network vpn/vpnservices/@service: {vpnservice: {description: Our end*}}
    network vpn/ikepolicies/@idle_ike: {ikepolicy: {lifetime: {value: 3600}, encryption_algorithm: aes-256}}
    network vpn/ipsecpolicies/@idle_ipsec: {ipsecpolicy: {name: spare}}
    network vpn/ipsec-site-connections/@tunnel: {ipsec_site_connection: {name: tunnel, admin_state_up: false}}
- step: replace a policy that is in use
  resources:
    ipsec: {properties: {pfs: group14}}
    tunnel: {properties: {admin_state_up: true}}
  replaces: [ipsec, tunnel]
  holds:
    network vpn/ipsec-site-connections/@tunnel: {ipsec_site_connection: {ipsecpolicy_id: "@ipsec"}}
  imports: true
