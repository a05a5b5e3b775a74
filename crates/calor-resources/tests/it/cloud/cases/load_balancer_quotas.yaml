- step: create
  account: admin
  resources:
    project: {type: OS::Keystone::Project}
    quota: {type: OS::Octavia::Quota, properties: {project: {get_resource: project}, loadbalancer: 2, pool: 5}}
  holds:
    load-balancer lbaas/quotas/@project: {quota: {load_balancer: 2, pool: 5}}
  meddle:
    - [load-balancer, PUT, lbaas/quotas/@project, {quota: {loadbalancer: 9}}]
  drifts: [quota.loadbalancer]
- step: change a limit
  resources:
    quota: {properties: {pool: -1}}
  holds:
    load-balancer lbaas/quotas/@project: {quota: {load_balancer: 2, pool: -1}}
  imports: true
