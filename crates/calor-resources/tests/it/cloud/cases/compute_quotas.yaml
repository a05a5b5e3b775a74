- step: create
  account: admin
  imports: true
  resources:
    team: {type: OS::Keystone::Project}
    limits: {type: OS::Nova::Quota, properties: {project: {get_resource: team}, cores: 5, floating_ips: 2, metadata_items: 9}}
  holds:
    compute os-quota-sets/@team: {quota_set: {cores: 5, metadata_items: 9}}
  meddle:
    - [compute, PUT, os-quota-sets/@team, {quota_set: {cores: 50}}]
  drifts: [limits.cores]
- step: lift a limit
  resources:
    limits: {properties: {cores: -1}}
  holds:
    compute os-quota-sets/@team: {quota_set: {cores: -1, metadata_items: 9}}
