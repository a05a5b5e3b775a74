- step: create
  resources:
    one: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}]}}
    two: {type: OS::Nova::Server, properties: {image: cirros, flavor: m1.tiny, networks: [{allocate_network: none}]}}
    data: {type: OS::Cinder::Volume, properties: {size: 1, description: Data, metadata: {copies: 2}}}
    logs: {type: OS::Cinder::Volume, properties: {size: 1}}
    first: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: one}, volume_id: {get_resource: data}}}
    second: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: one}, volume_id: {get_resource: logs}}}
  outputs:
    id: [{get_resource: first}, "@data"]
    size: [{get_attr: [data, size]}, "1"]
    status: [{get_attr: [data, status]}, in-use]
    metadata: [{get_attr: [data, metadata_values]}, {copies: "2", calor_marker: null}]
  holds:
    data: {description: Data, metadata: {copies: "2", calor_marker: calor-*}, attachments: [{server_id: "@one"}]}
    logs: {attachments: [{server_id: "@one"}]}
  meddle:
    - [block-storage, PUT, volumes/@data, {volume: {description: theirs}}]
    - [compute, DELETE, servers/@one/os-volume_attachments/@logs]
  drifts: [data.description, second]
- step: move one, and make the other read-only while it is attached
  resources:
    data: {properties: {name: ~~-data, metadata: {kind: db}}}
    logs: {properties: {read_only: true}}
    first: {properties: {instance_uuid: {get_resource: two}}}
  outputs:
    id: [{get_resource: first}, "@data"]
    name: [{get_attr: [data, display_name]}, ~~-data]
  holds:
    data: {name: ~~-data, metadata: {copies: null, kind: db, calor_marker: calor-*}, attachments: [{server_id: "@two"}]}
    logs: {metadata: {readonly: "True"}, attachments: [{server_id: "@one"}]}
- step: grow, copy, and rename an attachment
  final: true
  resources:
    data: {properties: {size: 2}}
    blank: {type: OS::Cinder::Volume, properties: {size: 1}}
    copy: {type: OS::Cinder::Volume, properties: {source_volid: {get_resource: blank}}}
    second: null
    renamed: {type: OS::Cinder::VolumeAttachment, properties: {instance_uuid: {get_resource: one}, volume_id: {get_resource: logs}}}
  outputs:
    size: [{get_attr: [data, size]}, "2"]
  holds:
    data: {size: 2, status: in-use}
    copy: {size: 1, source_volid: "@blank"}
    logs: {attachments: [{server_id: "@one"}]}
