use calor_openstack::Service;

use crate::cloud::{Definition, Limits, Linked, Need, Quota};

pub(super) const QUOTA: Definition = Definition {
    needs: &[Need::extension("quotas")],
    ..Quota::definition("OS::Neutron::Quota", &Linked(Quota(Neutron)))
};

struct Neutron;

impl Limits for Neutron {
    const SERVICE: Service = Service::Network;
    const PATH: &str = "quotas";
    const ENVELOPE: &str = "quota";
    const DEFAULTS: &str = "default";
}
