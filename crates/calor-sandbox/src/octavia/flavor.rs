//! What an operator offers load balancers: flavors and availability zones, each with a profile.

use serde_json::Value;

use super::{DESCRIPTION, LOAD_BALANCER, OCTAVIA};
use crate::cloud::Context;
use crate::collection::{Field, OnDelete, RecordKind, Removal, Scope, require_free_name};
use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

const NAME: Field = Field::text("name").required().updatable();
const ENABLED: Field = Field::flag("enabled", true).updatable();
const PROVIDER: Field =
    Field::choice("provider_name", &["amphora", "octavia"]).required().updatable();

pub(super) static FLAVOR: RecordKind = RecordKind {
    path: "lbaas/flavors",
    scope: Scope::Cloud,
    fields: &[
        NAME,
        DESCRIPTION,
        ENABLED,
        Field::reference("flavor_profile_id", &FLAVOR_PROFILE, OnDelete::Block).required(),
    ],
    indexes: &["name"],
    create: |context, flavor, _| require_free_name(context, &FLAVOR, flavor),
    update: |context, flavor, _| require_free_name(context, &FLAVOR, flavor),
    ..RecordKind::of(&OCTAVIA, "LoadBalancerFlavor", "flavor", "flavors")
};

pub(super) static FLAVOR_PROFILE: RecordKind = RecordKind {
    path: "lbaas/flavorprofiles",
    scope: Scope::Internal,
    fields: &[NAME, PROVIDER, Field::any("flavor_data").required().updatable()],
    update: |context, profile, before| {
        require_only_renamed(context, profile, before, &FLAVOR, "flavor_profile_id")
    },
    ..RecordKind::of(&OCTAVIA, "FlavorProfile", "flavorprofile", "flavorprofiles")
};

pub(super) static ZONE: RecordKind = RecordKind {
    path: "lbaas/availabilityzones",
    scope: Scope::Cloud,
    fields: &[
        Field::text("name").required(),
        DESCRIPTION,
        ENABLED,
        Field::reference("availability_zone_profile_id", &ZONE_PROFILE, OnDelete::Block).required(),
    ],
    create: |_, zone, given| {
        zone.set("id", given.text("name"));
        Ok(())
    },
    delete: |context, zone| match context.store.first(
        &LOAD_BALANCER,
        "availability_zone",
        zone.id(),
    ) {
        Some(balancer) => Err(ZONE.in_use(zone.id(), &LOAD_BALANCER, &balancer)),
        None => Ok(Removal::Now),
    },
    view: |_, view, _| drop(view.unset("id")),
    ..RecordKind::of(&OCTAVIA, "AvailabilityZone", "availability_zone", "availability_zones")
};

pub(super) static ZONE_PROFILE: RecordKind = RecordKind {
    path: "lbaas/availabilityzoneprofiles",
    scope: Scope::Internal,
    fields: &[NAME, PROVIDER, Field::any("availability_zone_data").required().updatable()],
    update: |context, profile, before| {
        require_only_renamed(context, profile, before, &ZONE, "availability_zone_profile_id")
    },
    ..RecordKind::of(
        &OCTAVIA,
        "AvailabilityZoneProfile",
        "availability_zone_profile",
        "availability_zone_profiles",
    )
};

fn require_only_renamed(
    context: &Context,
    profile: &Value,
    before: &Value,
    user: &RecordKind,
    field: &str,
) -> Outcome<()> {
    let is_same = profile.entries().all(|(key, value)| key == "name" || before[key] == *value);
    require(is_same || context.store.first(user, field, profile.id()).is_none(), || {
        Refusal::new(409, "A profile that is in use can only be renamed.")
    })
}
