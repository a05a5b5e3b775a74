//! The names that `removal_policies` take out of use.

use std::collections::{BTreeSet, HashMap, HashSet};

use calor_core::Group;
use calor_model::{Name, Problem, Step, Value, did_you_mean, limits, python};

const POLICIES: &str = "removal_policies";
const MODE: &str = "removal_policies_mode";
/// Each costs a search of the members.
const MOST_LAPSES: usize = 10;
const MOST_OFFERED: usize = 10;

/// What a group records of its removal policies: null if it never had any, or else a map of the
/// `removed` names and of the `policies` that were last applied. It is unknown if they are.
/// Each new entry that names no member is one of the `lapses`.
pub(super) fn settle(group: &Group<'_>, lapses: &mut Vec<Problem>) -> Value {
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
    let earlier = group.data["policies"].items().iter().skip(1).flat_map(entries);
    let earlier: HashSet<_> = earlier.map(|(_, entry)| python::str(entry)).collect();
    for (path, entry) in entries(policies) {
        let text = python::str(entry);
        let meant = if is_new { Some(&*text) } else { meanings.get(&*text).copied() };
        removed.extend(meant.map(Name::from));
        let is_stray = if is_new { text.parse::<u32>().is_err() } else { meant.is_none() };
        if is_stray && !text.is_empty() && !earlier.contains(&text) && lapses.len() < MOST_LAPSES {
            let message =
                format!("the removal policy's {} is no member of the group", entry.brief());
            // A new group has no member that could go in its place.
            lapses.push(match is_new {
                true => Problem::warning(path, message),
                false => Problem::error(path, message).with_hint(offer(group, entry)),
            });
        }
    }
    Value::map([("removed", Value::list(removed).marked_like(policies)), ("policies", applied)])
}

/// What [`settle`] would have given a group that has these members: the gaps among them are
/// removed, and so are the numbers that its policies list.
pub(super) fn inferred(properties: &Value, members: &[Name]) -> Value {
    let policies = &properties[POLICIES];
    let present: BTreeSet<usize> = members.iter().filter_map(|name| name.parse().ok()).collect();
    let end = present.last().map_or(0, |last| limits::RESOURCES.min(*last));
    let listed = entries(policies).map(|(_, entry)| entry);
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

/// What the policies list, and where.
fn entries(policies: &Value) -> impl Iterator<Item = ([Step; 4], &Value)> {
    policies.items().iter().enumerate().flat_map(|(policy, it)| {
        it["resource_list"].items().iter().enumerate().map(move |(index, entry)| {
            let list = "resource_list".into();
            ([POLICIES.into(), Step::Index(policy), list, Step::Index(index)], entry)
        })
    })
}

/// The member that `entry` may have meant, as in `fleet.1` or `web-01`, or else those that there are.
fn offer(group: &Group<'_>, entry: &Value) -> String {
    let text = if entry.holds_secret() { "".into() } else { python::str(entry) };
    let named = |word: &str| {
        let number = word.parse::<u32>().ok()?.to_string();
        group.existing.iter().find(|(name, _)| **name == number)
    };
    let referred = || {
        group.existing.iter().find(|(_, reference)| {
            let is_near = |it: &str| it.starts_with(&*text) || did_you_mean(&text, [it]).is_some();
            text.len() >= 8 && reference.as_str().is_some_and(is_near)
        })
    };
    let meant = (text.split('.').rev().find_map(named))
        .or_else(referred)
        .or_else(|| named(text.rsplit(|letter: char| !letter.is_ascii_digit()).next()?));
    if let Some((name, _)) = meant {
        return format!("did you mean `{name}`? A member goes by its name or by its reference");
    }
    let mut names: Vec<&Name> = group.existing.iter().map(|(name, _)| name).collect();
    names.sort_by_key(|name| (name.len(), *name));
    let listed: Vec<_> = names.iter().take(MOST_OFFERED).map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => "the group has no members".to_owned(),
        1..=MOST_OFFERED => format!("its members are {}", listed.join(", ")),
        count => format!("its members are {} and {} more", listed.join(", "), count - MOST_OFFERED),
    }
}
