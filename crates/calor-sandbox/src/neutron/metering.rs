//! Metering labels and their rules. Nothing is counted.

use super::{DESCRIPTION, NAME, NEUTRON, address};
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::Json;
use crate::wire::{Refusal, require};

pub(super) static LABEL: RecordKind = RecordKind {
    path: "metering/metering-labels",
    fields: &[NAME, DESCRIPTION, Field::flag("shared", false)],
    create: |context, _, _| context.require_admin(),
    update: |_, _, _| Err(Refusal::bad("A metering label cannot be changed.")),
    ..RecordKind::of(&NEUTRON, "MeteringLabel", "metering_label", "metering_labels")
};

pub(super) static RULE: RecordKind = RecordKind {
    path: "metering/metering-label-rules",
    fields: &[
        Field::reference("metering_label_id", &LABEL, OnDelete::Cascade).required(),
        Field::choice("direction", &["ingress", "egress"]).required(),
        Field::text("remote_ip_prefix").required(),
        Field::flag("excluded", false),
    ],
    create: |context, rule, _| {
        let range = address::prefix(&rule["remote_ip_prefix"])?;
        for other in context.store.find(&RULE, "metering_label_id", rule.text("metering_label_id"))
        {
            let held = address::prefix(&other["remote_ip_prefix"])?;
            let is_alike = ["direction", "excluded"].iter().all(|key| other[key] == rule[key]);
            require(!(is_alike && (held.contains(&range) || range.contains(&held))), || {
                Refusal::conflict("MeteringLabelRuleOverlaps", format!("{range} overlaps {held}."))
            })?;
        }
        Ok(())
    },
    ..RecordKind::of(&NEUTRON, "MeteringLabelRule", "metering_label_rule", "metering_label_rules")
};
