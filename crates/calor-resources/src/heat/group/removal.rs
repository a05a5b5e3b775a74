//! The names that `removal_policies` take out of use.

use std::collections::{BTreeSet, HashMap};

use calor_core::Group;
use calor_model::{Name, Value, limits, python};

const POLICIES: &str = "removal_policies";
const MODE: &str = "removal_policies_mode";

/// What a group records of its removal policies: null if it never had any, or else a map of the
/// `removed` names and of the `policies` that were last applied. It is unknown if they are.
pub(super) fn settle(group: &Group<'_>) -> Value {
    let (policies, mode) = (&group.properties[POLICIES], &group.properties[MODE]);
    if policies.as_list().is_some_and(<[Value]>::is_empty) && group.data.is_null() {
        return Value::NULL;
    }
    let applied = Value::list([mode.clone(), policies.clone()]);
    // A reference stops meaning anything once its member is gone, so policies are applied once.
    if applied == group.data["policies"] {
        return group.data.clone();
    }
    if let Some(unknown) = applied.derived_unknown() {
        return unknown;
    }
    let before: BTreeSet<&str> = names(group.data).collect();
    let mut removed: BTreeSet<Name> = BTreeSet::new();
    if mode.as_str() != Some("update") {
        removed.extend(before.iter().copied().map(Name::from));
    }
    // Names come last, so that one wins over a reference that is spelt like it.
    let references = group
        .existing
        .iter()
        .rev()
        .filter_map(|(name, reference)| Some((reference.as_str()?, &**name)));
    let known = group.existing.iter().map(|(name, _)| &**name).chain(before.iter().copied());
    let meanings: HashMap<&str, &str> = references.chain(known.map(|name| (name, name))).collect();
    let is_new = group.old_properties.is_null() && group.existing.is_empty();
    for entry in policies.items().iter().flat_map(|policy| policy["resource_list"].items()) {
        let text = python::str(entry);
        removed.extend(
            if is_new { Some(&*text) } else { meanings.get(&*text).copied() }.map(Name::from),
        );
    }
    Value::map([("removed", Value::list(removed).marked_like(policies)), ("policies", applied)])
}

/// What [`settle`] would have given a group that has these members: the gaps among them are
/// removed, and so are the numbers that its policies list.
pub(super) fn inferred(properties: &Value, members: &[Name]) -> Value {
    let policies = &properties[POLICIES];
    let present: BTreeSet<usize> = members.iter().filter_map(|name| name.parse().ok()).collect();
    let end = present.last().map_or(0, |last| limits::RESOURCES.min(*last));
    let listed = policies.items().iter().flat_map(|policy| policy["resource_list"].items());
    let removed: BTreeSet<String> = (0..end)
        .chain(listed.filter_map(|entry| python::str(entry).parse().ok()))
        .filter(|index| !present.contains(index))
        .map(|index| index.to_string())
        .collect();
    if removed.is_empty() && policies.items().is_empty() {
        return Value::NULL;
    }
    let applied = Value::list([properties[MODE].clone(), policies.clone()]);
    Value::map([("removed", Value::list(removed).marked_like(policies)), ("policies", applied)])
}

/// The removed names in what [`settle`] gave.
pub(super) fn names(data: &Value) -> impl Iterator<Item = &str> {
    data["removed"].items().iter().filter_map(Value::as_str)
}
