# Nothing listens at these addresses, and fakes/designate.py sends nothing to them.
- name: default
  ns_records: [{hostname: ns.lab.example., priority: 1}]
  nameservers: [{host: 127.0.0.1, port: 25353}]
  targets:
    - type: fake
      masters: [{host: 127.0.0.1, port: 25354}]
      options: {host: 127.0.0.1, port: 25353}
