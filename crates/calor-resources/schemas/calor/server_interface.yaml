name: Calor::ServerInterface
description: Plugs a port into a server that is running already
support: hidden
properties:
  server:
    description: The server's id
    type: string
    required: true
  port:
    description: The port's id
    type: string
    required: true
