//! QoS policies and their rules.

use serde_json::Value;

use super::{DESCRIPTION, NAME, NEUTRON, SHARED, rbac};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind, Scope};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

const MOST: i64 = i32::MAX as i64;
const PARENT: &str = "qos_policy_id";
const DIRECTION: Field =
    Field::choice("direction", &["egress", "ingress"]).or("egress").updatable();

pub(super) static POLICY: RecordKind = RecordKind {
    path: "qos/policies",
    scope: Scope::Shared(rbac::is_shared),
    fields: &[NAME, DESCRIPTION, SHARED, Field::flag("is_default", false).updatable()],
    indexes: &["name", "description"],
    create: |context, _, _| context.require_admin(),
    delete: rbac::forget,
    view,
    ..RecordKind::of(&NEUTRON, "QosPolicy", "policy", "policies")
};

/// The field of what a policy can apply to.
pub(super) const fn applied() -> Field {
    Field::reference(PARENT, &POLICY, OnDelete::Block).updatable()
}

macro_rules! rule {
    ($kind:ident, $title:literal, $name:literal, $($field:expr),+) => {
        pub(super) static $kind: RecordKind = RecordKind {
            path: concat!("qos/policies/{qos_policy_id}/", $name, "_rules"),
            fields: &[Field::reference(PARENT, &POLICY, OnDelete::Cascade).required(), $($field),+],
            create: |context, rule, _| admit(context, &$kind, rule),
            update: |context, rule, _| admit(context, &$kind, rule),
            ..RecordKind::of(&NEUTRON, $title, concat!($name, "_rule"), concat!($name, "_rules"))
        };
    };
}

rule!(
    BANDWIDTH_LIMIT,
    "QosBandwidthLimitRule",
    "bandwidth_limit",
    DIRECTION,
    Field::number("max_kbps", 0, MOST).required().updatable(),
    Field::number("max_burst_kbps", 0, MOST).or_number(0).updatable()
);
rule!(
    DSCP_MARKING,
    "QosDscpMarkingRule",
    "dscp_marking",
    Field::number("dscp_mark", 0, 56).required().updatable()
);
rule!(
    MINIMUM_BANDWIDTH,
    "QosMinimumBandwidthRule",
    "minimum_bandwidth",
    DIRECTION,
    Field::number("min_kbps", 0, MOST).required().updatable()
);
rule!(
    MINIMUM_PACKET_RATE,
    "QosMinimumPacketRateRule",
    "minimum_packet_rate",
    Field::choice("direction", &["egress", "ingress", "any"]).or("egress").updatable(),
    Field::number("min_kpps", 0, MOST).required().updatable()
);

/// Whether a policy promises the port something that Nova must find a host for.
pub(crate) fn requests_resources(context: &Context, port: &Value) -> bool {
    let network = context.store.get(&super::NETWORK, port.text("network_id")).unwrap_or_default();
    port.given(PARENT).or(network.given(PARENT)).is_some_and(|policy| {
        let kinds = [&MINIMUM_BANDWIDTH, &MINIMUM_PACKET_RATE];
        kinds.iter().any(|kind| context.store.first(kind, PARENT, policy).is_some())
    })
}

fn admit(context: &Context, kind: &RecordKind, rule: &Value) -> Outcome<()> {
    context.require_admin()?;
    let siblings = context.store.find(kind, PARENT, rule.text(PARENT));
    let is_taken =
        siblings.iter().any(|it| it.id() != rule.id() && it["direction"] == rule["direction"]);
    require(!is_taken, || Refusal::conflict("QoSRulesConflict", "The policy has such a rule."))
}

fn view(context: &Context, view: &mut Value, policy: &Value) {
    let mut rules = Vec::new();
    for kind in [&BANDWIDTH_LIMIT, &DSCP_MARKING, &MINIMUM_BANDWIDTH, &MINIMUM_PACKET_RATE] {
        for rule in context.store.find(kind, PARENT, policy.id()) {
            let mut rule = rule.select(|key| key == "id" || kind.has_field(key));
            rule.set("type", kind.singular.trim_end_matches("_rule"));
            rules.push(rule);
        }
    }
    view.set("rules", rules);
    view.set("shared", rbac::is_shared(context, policy));
}
