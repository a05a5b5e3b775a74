name: OS::Manila::SecurityService
description: An LDAP, Kerberos or Active Directory service for shares
properties:
  name: {type: string, update_allowed: true}
  type:
    type: string
    required: true
    constraints:
      - allowed_values: [ldap, kerberos, active_directory]
  dns_ip: {type: string, update_allowed: true}
  server: {type: string, update_allowed: true}
  domain: {type: string, update_allowed: true}
  user: {type: string, update_allowed: true}
  password: {type: string, update_allowed: true, secret: true}
  description: {type: string, update_allowed: true}
