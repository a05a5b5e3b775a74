name: Calor::SecurityGroupMember
description: Adds a security group to those of a port, or of each of a server's ports
support: hidden
properties:
  security_group:
    description: The group, by name or id
    type: string
    required: true
    resolve: neutron.security_group
  port:
    description: The id of the port that joins it
    type: string
  server:
    description: The id of the server that joins it
    type: string
