use calor_openstack::Service;

use crate::cloud::{Definition, Limits, Linked, Quota};

pub(super) const QUOTA: Definition =
    Quota::definition("OS::Octavia::Quota", &Linked(Quota(Octavia)));

struct Octavia;

impl Limits for Octavia {
    const SERVICE: Service = Service::LoadBalancer;
    const PATH: &str = "lbaas/quotas";
    const ENVELOPE: &str = "quota";
    const DEFAULTS: &str = "default";
    const SHOWN_AS: &[(&str, &str)] =
        &[("healthmonitor", "health_monitor"), ("loadbalancer", "load_balancer")];
}
