- step: create
  account: admin
  imports: true
  resources:
    team: {type: OS::Keystone::Project}
    # Neutron gives the project a default security group, which must go with it.
    net: {type: OS::Neutron::Net, properties: {tenant_id: {get_resource: team}}}
    nets: {type: OS::Neutron::Quota, properties: {project: {get_resource: team}, network: 3, rbac_policy: 4}}
    cores: {type: OS::Nova::Quota, properties: {project: {get_resource: team}, cores: 5, floating_ips: 2, metadata_items: 9}}
    disks: {type: OS::Cinder::Quota, properties: {project: {get_resource: team}, gigabytes: 7, backups: 2}}
  holds:
    network quotas/@team: {quota: {network: 3, rbac_policy: 4}}
    compute os-quota-sets/@team: {quota_set: {cores: 5, metadata_items: 9}}
    block-storage os-quota-sets/@team: {quota_set: {gigabytes: 7, backups: 2}}
  meddle:
    - [network, PUT, quotas/@team, {quota: {network: 30}}]
    - [compute, PUT, os-quota-sets/@team, {quota_set: {cores: 50}}]
    - [block-storage, PUT, os-quota-sets/@team, {quota_set: {gigabytes: 70}}]
  drifts: [cores.cores, disks.gigabytes, nets.network]
- step: change two, and drop the third
  resources:
    nets: null
    cores: {properties: {cores: -1}}
    disks: {properties: {gigabytes: 0}}
  holds:
    network quotas/@team: {quota: {network: -1}}
    compute os-quota-sets/@team: {quota_set: {cores: -1, metadata_items: 9}}
    block-storage os-quota-sets/@team: {quota_set: {gigabytes: 0}}
