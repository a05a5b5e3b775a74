name: OS::Neutron::IPsecSiteConnection
description: A VPN tunnel to another site
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  peer_address: {type: string, required: true}
  peer_id: {type: string, required: true}
  peer_cidrs:
    type: list
    required: true
    items:
      type: string
      constraints:
        - custom_constraint: net_cidr
  mtu: {type: integer, default: 1500}
  dpd:
    type: map
    schema:
      actions:
        type: string
        default: hold
        constraints:
          - allowed_values: [clear, disabled, hold, restart, restart-by-peer]
      interval: {type: integer, default: 30}
      timeout: {type: integer, default: 120}
  psk: {type: string, required: true, secret: true}
  initiator:
    type: string
    default: bi-directional
    constraints:
      - allowed_values: [bi-directional, response-only]
  admin_state_up: {type: boolean, default: true, update_allowed: true}
  ikepolicy_id: {type: string, required: true}
  ipsecpolicy_id: {type: string, required: true}
  vpnservice_id: {type: string, required: true}
attributes:
  admin_state_up: {type: string}
  auth_mode: {type: string}
  description: {type: string}
  dpd: {type: map}
  ikepolicy_id: {type: string}
  initiator: {type: string}
  ipsecpolicy_id: {type: string}
  mtu: {type: string}
  name: {type: string}
  peer_address: {type: string}
  peer_cidrs: {type: list}
  peer_id: {type: string}
  psk: {type: string}
  route_mode: {type: string}
  status: {type: string}
  tenant_id: {type: string}
  vpnservice_id: {type: string}
