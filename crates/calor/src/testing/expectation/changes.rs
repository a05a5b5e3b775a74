//! `changes`: all that a plan does, by address.

use calor_model::{Address, Diagnostic, MASK, Value};
use calor_source::{Entry, Node};

use crate::render::some_of;
use crate::strict::Strict;

const VERBS: [&str; 8] =
    ["create", "adopt", "update", "rebuild", "replace", "retain", "snapshot", "delete"];

pub(super) fn check(strict: &mut Strict, node: &Node) {
    if node.as_str().is_some() {
        strict.choice(node, &["none"]);
        return;
    }
    for entry in strict.entries(node, "`changes`, unless it is `none`,") {
        strict.choice(&entry.value, &VERBS);
    }
}

/// Each entry must stand for some change, and each change goes by the first entry that fits it.
pub(super) fn judge(section: &Entry, changes: &[&Value]) -> Vec<Diagnostic> {
    let entries = section.value.entries();
    let (mut is_met, mut surprises) = (vec![false; entries.len()], Vec::new());
    for change in changes {
        let [address, verb] =
            ["address", "verb"].map(|key| change[key].as_str().unwrap_or_default());
        match entries.iter().position(|entry| fits(&entry.key, address)) {
            Some(at) if entries[at].value.as_str() == Some(verb) => is_met[at] = true,
            _ => surprises.push(format!("{address}: {verb}")),
        }
    }
    let unmet = entries.iter().zip(is_met).filter(|(_, is_met)| !is_met).map(|(entry, _)| {
        let verb = entry.value.as_str().unwrap_or_default();
        Diagnostic::error(&entry.key_span, format!("the plan does not {verb} `{}`", entry.key))
    });
    let surprise = (!surprises.is_empty()).then(|| {
        Diagnostic::error(&section.key_span, format!("the plan also has {}", some_of(&surprises)))
    });
    unmet.chain(surprise).collect()
}

/// A change of `plan -f json`, with its old and new values by name.
pub(super) fn for_queries(change: &Value) -> Value {
    let side = |side: &str| {
        let listed = change["properties"].items().iter();
        Value::map(listed.map(|it| (it["name"].as_str().unwrap_or_default(), marked(&it[side]))))
    };
    let kept = ["address", "type", "certain", "destroys", "loses_data"];
    let kept = kept.map(|key| (key, change[key].clone()));
    let more =
        [("action", change["verb"].clone()), ("properties", side("new")), ("before", side("old"))];
    Value::map(kept.into_iter().chain(more))
}

/// JSON has only words for what is unknown or secret, and a query must not take them for values.
fn marked(value: &Value) -> Value {
    match value.as_str() {
        Some(text) if text.contains(MASK) => value.clone().into_secret(),
        Some(text) if text == Value::unknown().to_string() => Value::unknown(),
        _ => value.map_children(marked),
    }
}

/// `*` stands for any one name.
fn fits(pattern: &str, address: &str) -> bool {
    let [pattern, names] = [pattern, address].map(|it| Address::from(it).names());
    pattern.zip(names).is_some_and(|(pattern, names)| {
        pattern.len() == names.len()
            && pattern.iter().zip(&names).all(|(wanted, name)| &**wanted == "*" || wanted == name)
    })
}
