use calor_openstack::collections::NETWORKS;
use serde_json::json;

use super::network::{CONTENTS, Network};
use super::{MARK, NEEDS_TAGS, STATUS, TAGS, segment};
use crate::cloud::{Checks, Definition, Need, Text};
use crate::rest::{Field, Rest};

pub(super) const PROVIDER_NETWORK: Definition = Definition {
    needs: &[
        Need::extension("provider"),
        NEEDS_TAGS,
        Need::extension("dns-integration").with("dns_domain"),
        Need::extension("network_availability_zone").with("availability_zone_hints"),
        Need::extension("port-security").with("port_security_enabled"),
    ],
    validate,
    affects: &[("admin_state_up", &["status"]), ("segmentation_id", &["segments"])],
    costly: &["segments"],
    ..Definition::new("OS::Neutron::ProviderNet", &REST)
};

const REST: Rest = Rest {
    fields: &[
        TAGS,
        Field::new("dns_domain").cleared(|| json!("")),
        Field::new("network_type").to("provider:network_type"),
        Field::new("physical_network").to("provider:physical_network"),
        Field::new("port_security_enabled").cleared(|| json!(true)),
        Field::new("router_external").to("router:external"),
        Field::new("segmentation_id").to("provider:segmentation_id"),
    ],
    status: STATUS,
    cascade: Some(CONTENTS),
    hooks: &Network,
    ..Rest::new(NETWORKS, MARK)
};

fn validate(checks: &mut Checks<'_>) {
    segment::validate_carrier(checks);
    if checks.value["network_type"].str() == "local" && checks.is_set("physical_network") {
        checks.error("physical_network", "a local network has no `physical_network`");
    }
}
