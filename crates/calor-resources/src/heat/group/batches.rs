//! The order in which `update_policy` lets a group's members be made and changed.

use std::collections::HashSet;
use std::time::Duration;

use calor_core::{Expansion, Group};
use calor_model::Name;

/// An expansion that holds only the batches, their pause and the temporary members.
///
/// `names` are the members. `unused` gives further names, which may belong to members on their way out.
pub(crate) fn schedule(
    group: &Group<'_>,
    members_change: bool,
    names: &[Name],
    present: &HashSet<&str>,
    unused: impl Iterator<Item = Name>,
) -> Expansion {
    let policy = match group.old_properties {
        old if old.is_null() => &group.update_policy["batch_create"],
        _ => &group.update_policy["rolling_update"],
    };
    let number = |key: &str| policy[key].as_i64().and_then(|number| usize::try_from(number).ok());
    let Some(batch_size) = number("max_batch_size").filter(|size| *size > 0) else {
        return Expansion::default();
    };
    if !(group.old_properties.is_null() || members_change || group.is_edited) {
        return Expansion { could_roll: true, ..Expansion::default() };
    }
    let pause = Duration::try_from_secs_f64(policy["pause_time"].as_f64().unwrap_or_default())
        .unwrap_or(Duration::MAX);
    let mut expansion = Expansion { pause, ..Expansion::default() };
    if group.old_properties.is_null() {
        expansion.batches = names.chunks(batch_size).map(<[Name]>::to_vec).collect();
        return expansion;
    }

    // New members are made first, lowest name first. Old ones are changed from the highest down.
    let (mut stale, missing): (Vec<_>, Vec<_>) =
        names.iter().cloned().partition(|name| present.contains(&**name));
    let mut missing = missing.into_iter();
    let mut unused = unused.filter(|name| !present.contains(&**name));
    let (target, mut capacity) = (names.len(), present.len());
    while stale.len() + missing.len() > 0 {
        let size = batch_size.min(stale.len() + missing.len());
        let in_service = number("min_in_service").unwrap_or(0).min(target).min(capacity);
        let needed = (size + in_service.max(capacity.min(target - size))).saturating_sub(capacity);
        let added = needed.max(size.saturating_sub(stale.len()));
        let mut batch: Vec<Name> = missing.by_ref().take(added).collect();
        for name in unused.by_ref().take(added - batch.len()) {
            expansion.temporary.push(name.clone());
            batch.push(name);
        }
        batch.extend(stale.drain(stale.len() - (size - added)..).rev());
        capacity += added;
        expansion.batches.push(batch);
    }
    expansion
}
