- step: create
  downloads: true
  imports: true
  resources:
    web:
      type: OS::Glance::WebImage
      properties:
        location: $IMAGES/web.img
        disk_format: raw
        container_format: bare
        min_disk: 1
        os_distro: debian
        tags: [a]
        extra_properties: {hw_disk_bus: scsi, cores: 2}
        visibility: shared
        members: [aaaa]
    old:
      type: OS::Glance::Image
      properties: {location: "$IMAGES/old.img", disk_format: raw, container_format: bare, is_public: false, min_ram: "64"}
  holds:
    image images/@web: {status: active, min_disk: 1, os_distro: debian, hw_disk_bus: scsi, cores: "2", tags: [a, calor-*, calor-*]}
    image images/@web/members: {members: [{member_id: aaaa}]}
    image images/@old: {status: active, visibility: private, min_ram: 64, name: ~~-old-*}
  meddle:
    - [image, POST, images/@web/actions/deactivate]
    - [image, DELETE, images/@web/members/aaaa]
    - [image, DELETE, images/@old]
  drifts: [old, web.active, web.members]
- step: change in place
  resources:
    web: {properties: {active: false, os_distro: null, tags: [b], extra_properties: {cores: 4}, members: [bbbb]}}
    old: {properties: {architecture: aarch64}}
  holds:
    image images/@web: {status: deactivated, os_distro: null, hw_disk_bus: null, cores: "4", tags: [b, calor-*, calor-*]}
    image images/@web/members: {members: [{member_id: bbbb}]}
    image images/@old: {architecture: aarch64}
- step: another location
  resources:
    old: {properties: {location: "$IMAGES/new.img"}}
  replaces: [old]
  holds:
    image images/@old: {status: active, architecture: aarch64}
