- step: create
  resources:
    net: {type: OS::Neutron::Net}
    subnet: {type: OS::Neutron::Subnet, properties: {network: {get_resource: net}, cidr: 10.64.0.0/24}}
    router: {type: OS::Neutron::Router, properties: {external_gateway_info: {network: public}}}
    # Nothing names it, and the instance cannot be made without it.
    joint: {type: OS::Neutron::RouterInterface, properties: {router: {get_resource: router}, subnet: {get_resource: subnet}}}
    db:
      type: OS::Trove::Instance
      properties:
        flavor: m1.tiny
        size: 1
        datastore_type: mysql
        networks: [{network: {get_resource: net}, fixed_ip: 10.64.0.9}]
        databases: [{name: shop}, {name: logs}]
        users:
          - {name: app, password: first_word, databases: [shop]}
          - {name: reader, password: second_word, host: 10.64.0.%, databases: [shop, logs]}
  outputs:
    hostname: [{get_attr: [db, hostname]}, 10.64.0.9]
    href: [{get_attr: [db, href]}, http*]
  holds:
    database instances/@db: {instance: {name: ~~-db-*, status: ACTIVE, volume: {size: 1}}}
    database instances/@db/users: {users: [{name: app, databases: [{name: shop}]}, {name: reader, host: 10.64.0.%}]}
  meddle:
    - [database, DELETE, instances/@db/databases/logs]
    - [database, DELETE, instances/@db/users/app]
  drifts: [db.databases, db.users]
- step: change in place
  final: true
  resources:
    db:
      properties:
        name: ~~-store
        flavor: m1.small
        size: 2
        databases: [{name: shop}, {name: stock}]
        users:
          - {name: reader, password: third_word, host: 10.64.0.%, databases: [stock]}
          - {name: writer, password: fourth_word, databases: [shop, stock]}
  holds:
    database instances/@db: {instance: {name: ~~-store, volume: {size: 2}}}
    database instances/@db/databases: {databases: [{name: shop}, {name: stock}]}
    database instances/@db/users:
      users: [{name: reader, databases: [{name: stock}]}, {name: writer, databases: [{name: shop}, {name: stock}]}]
  imports: true
