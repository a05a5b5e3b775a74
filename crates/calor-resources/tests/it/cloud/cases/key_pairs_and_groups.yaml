- step: create
  resources:
    key: {type: OS::Nova::KeyPair, properties: {name: ~~-key, public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs one}}
    group: {type: OS::Nova::ServerGroup}
    soft: {type: OS::Nova::ServerGroup, properties: {policies: [soft-affinity]}}
    other: {type: OS::Nova::ServerGroup, properties: {rules: {max_server_per_host: 2}}}
  outputs:
    id: [{get_resource: key}, ~~-key]
    public: [{get_attr: [key, public_key]}, ssh-ed25519 *]
    private: [{get_attr: [key, private_key]}, ""]
  holds:
    key: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs one}
    group: {name: ~~-group-*, policy: anti-affinity}
    soft: {policy: soft-affinity}
    other: {policy: anti-affinity, rules: {max_server_per_host: 2}}
  meddle:
    - [compute, DELETE, os-keypairs/@key]
    - [compute, DELETE, os-server-groups/@other]
  drifts: [key, other]
- step: replace a group, and the key under the same name
  resources:
    key: {properties: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs two, type: ssh}}
    soft: {properties: {policies: [affinity]}}
  replaces: [key, soft]
  holds:
    key: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs two}
    soft: {policy: affinity}
    other: {policy: anti-affinity}
