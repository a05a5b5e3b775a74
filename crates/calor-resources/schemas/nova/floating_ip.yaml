name: OS::Nova::FloatingIP
description: A floating address, as Nova once offered it
support: hidden
properties:
  pool: {type: string, resolve: neutron.network}
attributes:
  pool: {type: string}
  ip: {type: string}
