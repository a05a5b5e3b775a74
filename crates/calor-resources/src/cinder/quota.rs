use calor_openstack::Service;

use crate::cloud::{Definition, Limits, Linked, Quota};

pub(super) const QUOTA: Definition = Quota::definition("OS::Cinder::Quota", &Linked(Quota(Cinder)));

struct Cinder;

impl Limits for Cinder {
    const SERVICE: Service = Service::Volume;
    const PATH: &str = "os-quota-sets";
    const ENVELOPE: &str = "quota_set";
    const DEFAULTS: &str = "defaults";
}
