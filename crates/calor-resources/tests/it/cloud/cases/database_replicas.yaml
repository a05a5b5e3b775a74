# The lab's stand-in for Trove's agent cannot replicate.
- step: create
  sandbox_only: true
  resources:
    db: {type: OS::Trove::Instance, properties: {flavor: m1.small, size: 2, datastore_type: mysql, networks: [{network: private}]}}
- step: add a replica
  resources:
    copy:
      type: OS::Trove::Instance
      properties: {replica_of: {get_resource: db}, flavor: m1.tiny, size: 2, networks: [{network: private}]}
  holds:
    database instances/@copy: {instance: {replica_of: {id: "@db"}, volume: {size: 2}}}
