//! The segments of a network. They do not limit which addresses a port gets.

use serde_json::{Value, json};

use super::{DESCRIPTION, NETWORK, NEUTRON};
use crate::cloud::{Context, IMPLICIT};
use crate::collection::{Field, OnDelete, RecordKind};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

const CARRIER: [&str; 3] = ["network_type", "physical_network", "segmentation_id"];

pub(super) static SEGMENT: RecordKind = RecordKind {
    fields: &[
        Field::text("name").updatable(),
        DESCRIPTION,
        Field::reference("network_id", &NETWORK, OnDelete::Cascade).required(),
        Field::choice("network_type", &["flat", "vlan", "vxlan"]).required(),
        Field::text("physical_network"),
        Field::number("segmentation_id", 1, 16_777_215),
    ],
    create: |context, segment, _| {
        context.require_admin()?;
        check_free(context, segment)
    },
    ..RecordKind::of(&NEUTRON, "Segment", "segment", "segments")
};

/// Stores the segment that came with a network, under the network's id. Only an administrator sees it.
pub(super) fn first(context: &mut Context, network: &str) {
    if let Some(network) = context.store.get(&NETWORK, network).filter(|_| context.caller.is_admin)
        && context.store.position(&SEGMENT, network.id()).is_none()
    {
        context.store.put(&SEGMENT, own_segment(&network));
    }
}

/// Keeps that segment in step with the provider's fields of a new or changed network.
pub(super) fn follow(context: &mut Context, network: &Value) -> Outcome<()> {
    let segment = own_segment(network);
    if network.given("provider:physical_network").is_some() {
        check_free(context, &segment)?;
        context.store.put(&SEGMENT, segment);
    }
    Ok(())
}

fn own_segment(network: &Value) -> Value {
    let mut segment = json!({"id": network.id(), "network_id": network.id(), "name": null, "description": null, IMPLICIT: true});
    CARRIER.iter().for_each(|key| segment.set(key, network[format!("provider:{key}")].clone()));
    segment
}

fn check_free(context: &Context, segment: &Value) -> Outcome<()> {
    let is_chosen = segment["network_type"] == "flat" || !segment["segmentation_id"].is_null();
    let is_taken = context.store.scan(&SEGMENT, ..).any(|other| {
        other.id() != segment.id() && CARRIER.iter().all(|key| other[key] == segment[key])
    });
    require(!(is_chosen && is_taken), || {
        Refusal::conflict("SegmentInUse", "Another network has that segment.")
    })
}
