- step: create
  account: admin
  imports: true
  resources:
    realm: {type: OS::Keystone::Domain, properties: {description: Ours}}
    top: {type: OS::Keystone::Project, properties: {name: ~~-top, domain: {get_resource: realm}, tags: [a]}}
    leaf: {type: OS::Keystone::Project, properties: {domain: {get_resource: realm}, parent: {get_resource: top}}}
    role: {type: OS::Keystone::Role}
    staff: {type: OS::Keystone::Group, properties: {roles: [{role: member, project: {get_resource: top}}]}}
    user:
      type: OS::Keystone::User
      properties:
        email: someone@mail.example
        password: first
        default_project: {get_resource: top}
        groups: [{get_resource: staff}]
        roles: [{role: {get_resource: role}, project: {get_resource: top}}]
    mine: {type: OS::Keystone::UserRoleAssignment, properties: {user: {get_resource: user}, roles: [{role: {get_resource: role}, domain: {get_resource: realm}}]}}
    ours: {type: OS::Keystone::GroupRoleAssignment, properties: {group: {get_resource: staff}, roles: [{role: {get_resource: role}, project: {get_resource: leaf}}]}}
  outputs:
    parent: [{get_attr: [leaf, parent_id]}, "@top"]
    domain: [{get_attr: [user, domain_id]}, default]
    home: [{get_attr: [user, default_project_id]}, "@top"]
  holds:
    identity projects/@top: {project: {name: ~~-top, domain_id: "@realm", tags: [a]}}
    identity users/@user/groups: {groups: [{id: "@staff"}]}
    identity role_assignments?user.id=@user: {role_assignments: [{scope: {project: {id: "@top"}}}, {scope: {domain: {id: "@realm"}}}]}
    identity role_assignments?group.id=@staff: {role_assignments: [{scope: {project: {id: "@top"}}}, {scope: {project: {id: "@leaf"}}}]}
  meddle:
    - [identity, PATCH, projects/@leaf, {project: {enabled: false}}]
    - [identity, DELETE, groups/@staff/users/@user]
    - [identity, DELETE, domains/@realm/users/@user/roles/@role]
  drifts: [leaf.enabled, mine.roles, user.groups]
- step: change each
  resources:
    realm: {properties: {name: ~~-realm, description: Yours}}
    top: {properties: {description: First, tags: null}}
    role: {properties: {name: ~~-role}}
    staff: {properties: {name: ~~-staff, roles: null}}
    user: {properties: {password: second, email: null, enabled: false, groups: null, roles: [{role: {get_resource: role}, project: {get_resource: leaf}}]}}
    ours: {properties: {roles: [{role: {get_resource: role}, domain: {get_resource: realm}}]}}
  holds:
    identity domains/@realm: {domain: {name: ~~-realm, description: "Yours [calor-*"}}
    identity projects/@top: {project: {description: "First [calor-*", tags: []}}
    identity roles/@role: {role: {name: ~~-role}}
    identity users/@user: {user: {enabled: false, email: null}}
    identity users/@user/groups: {groups: []}
    identity role_assignments?user.id=@user: {role_assignments: [{scope: {project: {id: "@leaf"}}}, {scope: {domain: {id: "@realm"}}}]}
    identity role_assignments?group.id=@staff: {role_assignments: [{scope: {domain: {id: "@realm"}}}]}
- step: rename one assignment, and drop the other
  resources:
    mine: null
    ours: null
    renamed: {type: OS::Keystone::UserRoleAssignment, properties: {user: {get_resource: user}, roles: [{role: {get_resource: role}, domain: {get_resource: realm}}]}}
  holds:
    identity role_assignments?user.id=@user: {role_assignments: [{scope: {project: {id: "@leaf"}}}, {scope: {domain: {id: "@realm"}}}]}
    identity role_assignments?group.id=@staff: {role_assignments: []}
