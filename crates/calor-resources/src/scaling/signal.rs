//! What comes of a signal to a scaling policy.

use std::collections::HashSet;

use calor_core::{Action, Failure, Phase, Resize, ResourceRecord, Role, StackRecord};
use jiff::Timestamp;

use super::{instances, policy, size};

pub enum Verdict {
    /// Converge on the stack's stored source with this.
    Resize(Resize),
    /// Nothing is to be done now, for this reason.
    Ignored(String),
}

/// `records` are all the stack's, read under its lease.
pub fn weigh(
    stack: &StackRecord,
    records: &[ResourceRecord],
    policy: &ResourceRecord,
    now: Timestamp,
) -> Result<Verdict, Failure> {
    let (address, properties) = (&policy.address, &policy.properties);
    let terms = policy::Terms::of(&policy.implementation)
        .ok_or_else(|| Failure::new(format!("`{address}` is not a scaling policy")))?;
    let is_named = |record: &&ResourceRecord| {
        record.role == Role::Module
            && !record.superseded
            && record.reference_value() == properties[terms.group]
    };
    let (group, bounds) = (records.iter().filter(is_named))
        .find_map(|group| Some((group, size::Terms::of(&group.implementation)?)))
        .filter(|(_, bounds)| bounds.is_elastic())
        .ok_or_else(|| {
            Failure::new(format!(
                "the `{}` of `{address}` is no scaling group of this stack",
                terms.group
            ))
        })?;

    if let Some(why) = unrest(stack) {
        return Ok(Verdict::Ignored(why));
    }
    let is_sound_member = |record: &&ResourceRecord| {
        record.parent == Some(group.id)
            && !record.superseded
            && record.status.is_complete()
            && instances::is_member(&record.name)
    };
    let current =
        records.iter().filter(is_sound_member).map(|it| &it.name).collect::<HashSet<_>>().len();
    let size = bounds
        .clamp(&group.properties, terms.adjust(properties, current as f64))
        .unwrap_or(current);
    // After a failure the group may be heading for another size than it has.
    if size == current && group.data[size::SIZE].as_f64().is_none_or(|aim| aim == size as f64) {
        return Ok(Verdict::Ignored(format!("`{}` would stay at {size}", group.address)));
    }
    if let Some(left) = size::cooldown_left(&group.data, now) {
        let seconds = left.as_secs_f64().ceil();
        return Ok(Verdict::Ignored(format!(
            "`{}` is cooling down for another {seconds} s",
            group.address
        )));
    }
    let data = bounds.ordered(group, size).with(size::COOLDOWN, properties[terms.cooldown].clone());
    let reason = format!("`{address}` resizes `{}` from {current} to {size}", group.address);
    Ok(Verdict::Resize(Resize { group: group.address.clone(), data, amendment: None, reason }))
}

/// Why no group can be resized now. A resize goes by the stored template, and would apply what is
/// left of that.
pub fn unrest(stack: &StackRecord) -> Option<String> {
    if stack.is_partial {
        return Some("the stack is partly applied".to_owned());
    }
    let is_at_rest = stack.status.phase != Phase::InProgress
        && stack.good_revision == Some(stack.revision)
        && !matches!(stack.status.action, Action::Delete | Action::Suspend);
    (!is_at_rest).then(|| format!("the stack is {}", stack.status))
}
