name: OS::Neutron::IPsecSiteConnection
description: A VPN tunnel to another site
properties:
  name: {type: string, update_allowed: true}
  description: {type: string, update_allowed: true}
  peer_address: {description: The public address or host name of the other site's gateway, type: string, required: true}
  peer_id: {description: What the other gateway calls itself. Often its address, type: string, required: true}
  peer_cidrs:
    description: The address ranges behind the other gateway
    type: list
    required: true
    items:
      type: string
      constraints:
        - custom_constraint: net_cidr
  mtu: {description: The largest packet in bytes, type: integer, default: 1500}
  dpd:
    description: Dead peer detection
    type: map
    schema:
      actions:
        description: What to do about a dead peer
        type: string
        default: hold
        constraints:
          - allowed_values: [clear, disabled, hold, restart, restart-by-peer]
      interval: {description: The seconds between probes, type: integer, default: 30}
      timeout: {description: The seconds of silence that make a peer dead, type: integer, default: 120}
  psk: {description: The key that both sites share, type: string, required: true, secret: true}
  initiator:
    description: Whether this site may open the tunnel, or only answers
    type: string
    default: bi-directional
    constraints:
      - allowed_values: [bi-directional, response-only]
  admin_state_up: {description: Whether it may carry traffic, type: boolean, default: true, update_allowed: true}
  ikepolicy_id: {description: The id of an IKE policy, type: string, required: true}
  ipsecpolicy_id: {description: The id of an IPsec policy, type: string, required: true}
  vpnservice_id: {description: The id of the VPN service at this site, type: string, required: true}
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
  psk: {description: A secret, type: string}
  route_mode: {type: string}
  status: {description: It is `DOWN` while the other site does not answer, type: string, volatile: true}
  tenant_id: {type: string}
  vpnservice_id: {type: string}
