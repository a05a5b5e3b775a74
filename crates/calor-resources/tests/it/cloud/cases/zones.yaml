- step: create
  resources:
    zone: {type: OS::Designate::Zone, properties: {name: ~~.example., email: keeper@example.org, ttl: 600}}
    web: {type: OS::Designate::RecordSet, properties: {zone: {get_resource: zone}, name: www, type: A, records: [192.0.2.1, 192.0.2.2]}}
    mail:
      type: OS::Designate::RecordSet
      properties: {zone: {get_resource: zone}, name: ~~.example., type: MX, records: [10 post.example.org.], ttl: 60, description: Post}
    note: {type: OS::Designate::RecordSet, properties: {zone: {get_resource: zone}, type: TXT, records: ['"a b"']}}
  holds:
    dns zones/@zone: {status: ACTIVE, ttl: 600, type: PRIMARY}
    dns zones/@zone/recordsets/@web: {name: www.~~.example., records: [192.0.2.1, 192.0.2.2], status: ACTIVE}
    dns zones/@zone/recordsets/@mail: {ttl: 60, description: Post*}
    dns zones/@zone/recordsets/@note: {name: ~~-note-*}
  meddle:
    - [dns, PATCH, zones/@zone, {ttl: 5}]
    - [dns, PUT, zones/@zone/recordsets/@web, {records: [192.0.2.9]}]
    - [dns, DELETE, zones/@zone/recordsets/@note]
  drifts: [note, web.records, zone.ttl]
- step: change in place
  resources:
    zone: {properties: {email: heir@example.org, description: Ours}}
    web: {properties: {records: [192.0.2.2, 192.0.2.3], ttl: 30}}
    mail: {properties: {ttl: null, description: null}}
  holds:
    dns zones/@zone: {email: heir@example.org, description: Ours*}
    dns zones/@zone/recordsets/@web: {records: [192.0.2.2, 192.0.2.3], ttl: 30}
    dns zones/@zone/recordsets/@mail: {ttl: null, description: "[calor-*"}
- step: turn an address into an alias
  resources:
    web: {properties: {type: CNAME, records: [host.example.org.]}}
  replaces: [web]
  holds:
    dns zones/@zone/recordsets/@web: {name: www.~~.example., type: CNAME}
  imports: true
