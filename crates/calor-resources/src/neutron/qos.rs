//! QoS policies and their rules. A policy has one rule of each kind for each direction.

use calor_core::{Relations, Release};
use calor_model::Value;
use calor_openstack::collections::QOS_POLICIES;
use calor_openstack::{Collection, Search, Service};

use super::MARK;
use super::rbac_policy::Shareable;
use crate::cloud::{Definition, Need, Text, claims};
use crate::rest::{Cascade, Children, Field, Key, Rest, Unowned, Via};

const QOS: Need = Need::extension("qos");
/// A policy shows its rules of all kinds in one list.
const RULES: Cascade = Cascade::of(
    &[Children::new(Collection { singular: "rule", ..QOS_POLICIES }, Via::Embedded("rules"))],
    Unowned::BLOCKS,
);

pub(super) const POLICY: Definition = Definition {
    needs: &[QOS],
    ..Definition::new(
        "OS::Neutron::QoSPolicy",
        &Rest { cascade: Some(RULES), hooks: &Shareable, ..Rest::new(QOS_POLICIES, MARK) },
    )
};

macro_rules! rule {
    ($name:literal, $kind:literal, $needs:expr) => {
        Definition {
            needs: &$needs,
            relations: |properties| relations($kind, properties),
            ..Definition::new(
                $name,
                &rest(Collection::new(
                    Service::Network,
                    concat!("qos/policies/{}/", $kind, "_rules"),
                    concat!($kind, "_rule"),
                    concat!($kind, "_rules"),
                )),
            )
        }
    };
}

pub(super) const BANDWIDTH_LIMIT: Definition =
    rule!("OS::Neutron::QoSBandwidthLimitRule", "bandwidth_limit", [QOS]);
pub(super) const DSCP_MARKING: Definition =
    rule!("OS::Neutron::QoSDscpMarkingRule", "dscp_marking", [QOS]);
pub(super) const MINIMUM_BANDWIDTH: Definition = rule!(
    "OS::Neutron::QoSMinimumBandwidthRule",
    "minimum_bandwidth",
    [Need::extension("qos-bw-minimum-ingress")]
);
pub(super) const MINIMUM_PACKET_RATE: Definition = rule!(
    "OS::Neutron::QoSMinimumPacketRateRule",
    "minimum_packet_rate",
    [Need::extension("qos-pps-minimum")]
);

const fn rest(rules: Collection) -> Rest {
    const FIELDS: &[Field<'static>] = &[Field::apart("policy")];
    Rest {
        parent: Some("policy"),
        fields: FIELDS,
        ..Rest::keyed(Collection { search: Search::All, ..rules }, Key::unique(&["direction"]))
    }
}

fn relations(kind: &str, properties: &Value) -> Relations {
    let (policy, direction) = (&properties["policy"], properties["direction"].str());
    let what = format!("the {direction} {kind} rule of policy").replace("  ", " ");
    Relations {
        queues: vec![policy.clone()],
        ..claims::holding(claims::on(&what, policy, &Release::Delete))
    }
}
