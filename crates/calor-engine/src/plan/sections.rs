//! What changes beside a resource's properties: its deletion policy and its metadata.

use calor_model::Value;

use crate::decide::differing;
use crate::secrets::former;
use crate::site::Site;
use calor_core::{Change, ChangeAction, DeletionPolicy, Effect, PropertyChange, ResourceRecord};

/// From `old` to what `site` says. Without `old`, what a new resource is given.
pub(super) fn sections(old: Option<&ResourceRecord>, site: &Site) -> Vec<PropertyChange> {
    let section = |name: &str, old: &Value, new: &Value| PropertyChange {
        name: name.into(),
        old: former(old, new),
        new: new.clone(),
        effect: Effect::InPlace,
    };
    let spell = |policy: DeletionPolicy| Value::from(format!("{policy:?}"));
    let was = spell(old.map(|old| old.deletion_policy).unwrap_or_default());
    let policy = site.unknown_policy.clone().unwrap_or_else(|| spell(site.deletion_policy));
    let metadata = old.map(|old| old.metadata.clone()).unwrap_or_default();
    let has_other_metadata =
        site.metadata.is_unknown() || !differing(&metadata, &site.metadata).is_empty();
    let sections = [
        (was != policy).then(|| section("deletion_policy", &was, &policy)),
        has_other_metadata.then(|| section("metadata", &metadata, &site.metadata)),
    ];
    sections.into_iter().flatten().collect()
}

/// The change of a resource in which nothing else changes, if these do.
pub(super) fn of_sections_alone(old: &ResourceRecord, site: &Site) -> Option<Change> {
    let sections = sections(Some(old), site);
    let (address, type_name) = (site.address.clone(), site.type_name.clone());
    (!sections.is_empty()).then(|| Change {
        certain: sections.iter().any(|section| section.new.is_known()),
        sections,
        ..Change::new(address, type_name, ChangeAction::Update, Vec::new())
    })
}
