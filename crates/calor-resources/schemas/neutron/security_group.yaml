name: OS::Neutron::SecurityGroup
description: A set of rules for the traffic that ports let through
properties:
  name:
    description: Its name in the cloud
    type: string
    update_allowed: true
  description:
    description: A note for people
    type: string
    update_allowed: true
  rules:
    description: The traffic to let through
    type: list
    default: []
    update_allowed: true
    items:
      type: map
      schema:
        direction:
          description: Whether it is about traffic to the port or from it
          type: string
          default: ingress
          constraints:
            - allowed_values: [ingress, egress]
        ethertype:
          description: The version of IP
          type: string
          default: IPv4
          constraints:
            - allowed_values: [IPv4, IPv6]
        port_range_min:
          description: The first port, or the ICMP type
          type: integer
          constraints:
            - range: {min: 0, max: 65535}
        port_range_max:
          description: The last port, or the ICMP code
          type: integer
          constraints:
            - range: {min: 0, max: 65535}
        protocol:
          description: A protocol's name or number; any if unset
          type: string
          constraints:
            - allowed_values: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22,
                23, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39, 40, 41, 42, 43, 44, 45, 46,
                47, 48, 49, 50, 51, 52, 53, 54, 55, 56, 57, 58, 59, 60, 61, 62, 63, 64, 65, 66, 67, 68, 69, 70,
                71, 72, 73, 74, 75, 76, 77, 78, 79, 80, 81, 82, 83, 84, 85, 86, 87, 88, 89, 90, 91, 92, 93, 94,
                95, 96, 97, 98, 99, 100, 101, 102, 103, 104, 105, 106, 107, 108, 109, 110, 111, 112, 113, 114, 115,
                116, 117, 118, 119, 120, 121, 122, 123, 124, 125, 126, 127, 128, 129, 130, 131, 132, 133, 134, 135,
                136, 137, 138, 139, 140, 141, 142, 143, 144, 145, 146, 147, 148, 149, 150, 151, 152, 153, 154, 155,
                156, 157, 158, 159, 160, 161, 162, 163, 164, 165, 166, 167, 168, 169, 170, 171, 172, 173, 174, 175,
                176, 177, 178, 179, 180, 181, 182, 183, 184, 185, 186, 187, 188, 189, 190, 191, 192, 193, 194, 195,
                196, 197, 198, 199, 200, 201, 202, 203, 204, 205, 206, 207, 208, 209, 210, 211, 212, 213, 214, 215,
                216, 217, 218, 219, 220, 221, 222, 223, 224, 225, 226, 227, 228, 229, 230, 231, 232, 233, 234, 235,
                236, 237, 238, 239, 240, 241, 242, 243, 244, 245, 246, 247, 248, 249, 250, 251, 252, 253, 254, 255,
                ah, dccp, egp, esp, gre, icmp, icmpv6, igmp, ipv6-encap, ipv6-frag, ipv6-icmp, ipv6-nonxt, ipv6-opts,
                ipv6-route, ospf, pgm, rsvp, sctp, tcp, udp, udplite, vrrp]
        remote_mode:
          description: Whether the other end is given as a prefix or a group
          type: string
          default: remote_ip_prefix
          constraints:
            - allowed_values: [remote_ip_prefix, remote_group_id]
        remote_group_id:
          description: The group at the other end; this one if unset in `remote_group_id` mode
          type: string
          resolve: neutron.security_group
          constraints:
            - custom_constraint: neutron.security_group
        remote_ip_prefix:
          description: The addresses at the other end
          type: string
          constraints:
            - custom_constraint: net_cidr
        description:
          description: A note for people
          type: string
  default_egress_rules:
    description: Whether the cloud's own egress rules stay; unset, they go once `rules` has one
    type: boolean
    support: hidden
    update_allowed: true
  stateful:
    description: Whether replies are let through without a rule
    type: boolean
    update_allowed: true
