use calor_openstack::{Microversion, Service};

use super::LAST_WITH_FILES;
use crate::cloud::{Definition, Limits, Linked, Quota};

pub(super) const QUOTA: Definition = Quota::definition("OS::Nova::Quota", &Linked(Quota(Nova)));

const LAST_WITH_NETWORKS: Microversion = Microversion(2, 35);

struct Nova;

impl Limits for Nova {
    const SERVICE: Service = Service::Compute;
    const PATH: &str = "os-quota-sets";
    const ENVELOPE: &str = "quota_set";
    const DEFAULTS: &str = "defaults";
    const HAS_USER_LIMITS: bool = true;
    const FORCE: Option<&str> = Some("force");
    const RETIRED: &[(&str, Microversion)] = &[
        ("fixed_ips", LAST_WITH_NETWORKS),
        ("floating_ips", LAST_WITH_NETWORKS),
        ("security_groups", LAST_WITH_NETWORKS),
        ("security_group_rules", LAST_WITH_NETWORKS),
        ("injected_files", LAST_WITH_FILES),
        ("injected_file_content_bytes", LAST_WITH_FILES),
        ("injected_file_path_bytes", LAST_WITH_FILES),
    ];
}
