- step: create
  resources:
    group: {type: OS::Nova::ServerGroup, properties: {policies: [soft-affinity]}}
    server:
      type: OS::Nova::Server
      properties:
        name: ~~-first
        image: cirros
        flavor: m1.tiny
        networks: [{allocate_network: none}]
        metadata: {role: web, ports: [80, 443]}
        tags: [a]
        personality: {/etc/motd: Hello}
        config_drive: true
        diskConfig: AUTO
        scheduler_hints: {group: {get_resource: group}}
        admin_pass: first-password
    plain:
      type: OS::Nova::Server
      properties: {image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}], user_data: one, user_data_update_policy: REBUILD}
  outputs:
    name: [{get_attr: [server, name]}, ~~-first]
    tags: [{get_attr: [server, tags]}, [a]]
    shown: [{get_attr: [server, show, tags]}, [a]]
  holds:
    group: {members: ["@server"]}
    server:
      status: ACTIVE
      flavor: {original_name: m1.tiny}
      metadata: {role: web, ports: "[80, 443]"}
      tags: [a, calor-*, calor-*]
      config_drive: "True"
      OS-DCF:diskConfig: AUTO
      ports: []
  meddle:
    - [compute, PUT, servers/@server, {server: {name: theirs}}]
    - [compute, POST, servers/@server/metadata, {metadata: {added: by hand}}]
    - [compute, DELETE, servers/@plain]
  drifts: [server.name, server.metadata, plain]
- step: rename, resize and rebuild
  resources:
    server: {properties: {name: null, flavor: m1.small, metadata: {role: db}, tags: null, admin_pass: second-password}}
    plain: {properties: {user_data: two}}
  outputs:
    name: [{get_attr: [server, name]}, ~~-*]
    tags: [{get_attr: [server, tags]}, []]
  holds:
    server: {status: ACTIVE, flavor: {original_name: m1.small}, metadata: {role: db, ports: null}, tags: [calor-*, calor-*]}
    plain: {status: ACTIVE}
- step: policies that replace, and one that ignores
  resources:
    server: {properties: {user_data: new, user_data_update_policy: IGNORE}}
    plain: {properties: {flavor: m1.small, flavor_update_policy: REPLACE}}
  replaces: [plain]
  holds:
    plain: {flavor: {original_name: m1.small}}
