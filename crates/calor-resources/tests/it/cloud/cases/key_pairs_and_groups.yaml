# Has passed on Nova (Zed).
- step: create
  resources:
    key: {type: OS::Nova::KeyPair, properties: {name: ~~-key, public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs one}}
    group: {type: OS::Nova::ServerGroup}
    namesake: {type: OS::Nova::ServerGroup, properties: {name: ~~-same, policies: [soft-affinity]}}
    other: {type: OS::Nova::ServerGroup, properties: {name: ~~-same, rules: {max_server_per_host: 2}}}
  outputs:
    id: [{get_resource: key}, ~~-key]
    public: [{get_attr: [key, public_key]}, ssh-ed25519 *]
    private: [{get_attr: [key, private_key]}, ""]
  holds:
    key: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs one}
    group: {name: ~~-group-*, policy: anti-affinity}
    namesake: {policy: soft-affinity}
    other: {policy: anti-affinity, rules: {max_server_per_host: 2}}
  meddle:
    - [compute, DELETE, os-keypairs/@key]
    - [compute, DELETE, os-server-groups/@other]
  drifts: [key, other]
- step: replace both under the same names
  resources:
    key: {properties: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs two, type: ssh}}
    namesake: {properties: {policies: [affinity]}}
  replaces: [key, namesake]
  holds:
    key: {public_key: ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEGTydg3/tZPhr9RF4Az8L2IXFneSuvOu0iCHfEglmVs two}
    namesake: {policy: affinity}
    other: {policy: anti-affinity}
