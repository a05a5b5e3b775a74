- step: create
  account: admin
  imports: true
  resources:
    team: {type: OS::Keystone::Project}
    fast: {type: OS::Cinder::VolumeType, properties: {name: ~~-fast, description: Fast, metadata: {"lab:tier": 1, "lab:old": x}}}
    slow: {type: OS::Cinder::VolumeType, properties: {name: ~~-slow}}
    # Cinder does not change the extra specs of a type that a volume has.
    first: {type: OS::Cinder::VolumeType, properties: {name: ~~-first}}
    own: {type: OS::Cinder::VolumeType, properties: {name: ~~-own, is_public: false, projects: [{get_resource: team}]}}
    locked:
      type: OS::Cinder::EncryptedVolumeType
      properties: {volume_type: {get_resource: own}, provider: luks, cipher: aes-xts-plain64, key_size: 256}
    specs: {type: OS::Cinder::QoSSpecs, properties: {specs: {read_iops_sec: 100, write_iops_sec: 50, consumer: front-end}}}
    link: {type: OS::Cinder::QoSAssociation, properties: {qos_specs: {get_resource: specs}, volume_types: [{get_resource: own}]}}
    data: {type: OS::Cinder::Volume, properties: {size: 1, volume_type: {get_resource: first}}}
  holds:
    block-storage types/@fast: {volume_type: {description: "Fast [calor-*", is_public: true, extra_specs: {"lab:tier": "1", "lab:old": x}}}
    block-storage types/@own/os-volume-type-access: {volume_type_access: [{project_id: "@team"}]}
    block-storage types/@own/encryption: {provider: luks, key_size: 256, control_location: front-end}
    block-storage qos-specs/@specs: {qos_specs: {consumer: front-end, specs: {read_iops_sec: "100"}}}
    block-storage qos-specs/@specs/associations: {qos_associations: [{id: "@own"}]}
    data: {volume_type: ~~-first}
  meddle:
    - [block-storage, POST, types/@fast/extra_specs, {extra_specs: {"lab:theirs": "1"}}]
    - [block-storage, POST, types/@own/action, {removeProjectAccess: {project: "@team"}}]
    - [block-storage, PUT, types/@own/encryption/provider, {encryption: {key_size: 128}}]
    - [block-storage, GET, qos-specs/@specs/disassociate_all]
    - [block-storage, PUT, qos-specs/@specs, {qos_specs: {read_iops_sec: "1"}}]
  drifts: [fast.metadata, link.volume_types, locked.key_size, own.projects, specs.specs]
- step: change each, and retype the volume
  resources:
    fast: {properties: {description: Faster, metadata: {"lab:tier": 2}}}
    own: {properties: {name: ~~-open, is_public: true, projects: null}}
    locked: {properties: {key_size: 512, control_location: back-end}}
    specs: {properties: {specs: {read_iops_sec: 200}}}
    link: {properties: {volume_types: []}}
    data: {properties: {volume_type: {get_resource: slow}}}
  outputs:
    locked: [{get_resource: locked}, "@own"]
  holds:
    block-storage types/@fast: {volume_type: {description: "Faster [calor-*", extra_specs: {"lab:tier": "2", "lab:old": null}}}
    block-storage types/@own: {volume_type: {name: ~~-open, is_public: true}}
    block-storage types/@own/encryption: {key_size: 512, control_location: back-end}
    block-storage qos-specs/@specs: {qos_specs: {consumer: back-end, specs: {read_iops_sec: "200", write_iops_sec: null}}}
    block-storage qos-specs/@specs/associations: {qos_associations: []}
    data: {volume_type: ~~-slow}
