use calor_openstack::Service;

use crate::cloud::{Definition, Limits, Linked, Quota};

pub(super) const QUOTA: Definition = Quota::definition("OS::Nova::Quota", &Linked(Quota(Nova)));

struct Nova;

impl Limits for Nova {
    const SERVICE: Service = Service::Compute;
    const PATH: &str = "os-quota-sets";
    const ENVELOPE: &str = "quota_set";
    const DEFAULTS: &str = "defaults";
    const HAS_USER_LIMITS: bool = true;
    const FORCE: Option<&str> = Some("force");
}
