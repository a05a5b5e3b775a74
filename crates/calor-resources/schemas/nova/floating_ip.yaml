name: OS::Nova::FloatingIP
description: A floating address, as Nova once offered it
support: hidden
properties:
  pool: {type: string}
attributes:
  pool: {type: string}
  ip: {type: string}
