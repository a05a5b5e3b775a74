- step: create
  account: admin
  imports: true
  resources:
    team: {type: OS::Keystone::Project}
    # Neutron gives the project a default security group, which must go with it.
    net: {type: OS::Neutron::Net, properties: {tenant_id: {get_resource: team}}}
    nets: {type: OS::Neutron::Quota, properties: {project: {get_resource: team}, network: 3, subnetpool: 4}}
    disks: {type: OS::Cinder::Quota, properties: {project: {get_resource: team}, gigabytes: 7, backups: 2}}
  holds:
    network quotas/@team: {quota: {network: 3, subnetpool: 4}}
    block-storage os-quota-sets/@team: {quota_set: {gigabytes: 7, backups: 2}}
  meddle:
    - [network, PUT, quotas/@team, {quota: {network: 30}}]
    - [block-storage, PUT, os-quota-sets/@team, {quota_set: {gigabytes: 70}}]
  drifts: [disks.gigabytes, nets.network]
- step: change one, and drop the other
  resources:
    nets: null
    disks: {properties: {gigabytes: 0}}
  holds:
    # By default this one has no limit.
    network quotas/@team: {quota: {subnetpool: -1}}
    block-storage os-quota-sets/@team: {quota_set: {gigabytes: 0}}
