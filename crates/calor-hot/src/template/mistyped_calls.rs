//! Warnings for maps that were surely meant as function calls.

use calor_model::closest;
use calor_source::{Entry, Node};

use super::Compiler;
use crate::functions::Definition;
use crate::version::Version;

const PREFIXES: [&str; 4] = ["get", "str_", "list_", "map_"];

/// Names from other languages, and what HOT calls the same thing.
const FALSE_FRIENDS: [(&str, &str); 3] =
    [("get_attribute", "get_attr"), ("get_parameter", "get_param"), ("str_join", "list_join")];

impl Compiler<'_> {
    /// `node` is about to be taken as plain data.
    pub(super) fn warn_of_missed_function(&mut self, node: &Node) {
        let version = self.context.version;
        let entries = node.entries();
        for entry in entries {
            let hint = match (Definition::named(&entry.key), entries.len()) {
                (Some(function), 1) => unavailable(function, entry, version),
                (None, 1) => misspelt(&entry.key, version),
                (Some(function), _) if is_distinctive(function) && function.is_value_in(version) => Some(
                    "a function must be its map's only key: indent its arguments under it, or move the \
                     other keys out"
                        .to_owned(),
                ),
                _ => None,
            };
            if let Some(hint) = hint {
                let message = format!(
                    "`{}` is not a function here, so it is passed on as a plain map",
                    entry.key
                );
                self.report.warn(&entry.key_span, message, hint);
            }
        }
    }
}

fn unavailable(function: &Definition, entry: &Entry, version: Version) -> Option<String> {
    let written = entry.value.value();
    let has_its_shape = match function.usage.chars().next() {
        Some('[') => written.items().len() > 1,
        Some('{') => {
            written.entries().keys().any(|key| function.usage.contains(&format!("{key}:")))
        }
        _ => false,
    };
    if !is_distinctive(function) && !has_its_shape {
        return None;
    }
    let first = *function.in_values.as_ref().or(function.in_conditions.as_ref())?.start();
    Some(if first.is_cfn() != version.is_cfn() || version == Version::HeatCfn {
        format!("it belongs to templates with {}", first.declaration())
    } else if version < first {
        version.upgrade_to(first)
    } else {
        "it works only in a condition; for a value, use it as the condition of an `if`".to_owned()
    })
}

fn misspelt(key: &str, version: Version) -> Option<String> {
    let is_cfn = key.starts_with("Fn::");
    if !is_cfn && !PREFIXES.iter().any(|prefix| key.starts_with(prefix)) {
        return None;
    }
    let functions = Definition::all().iter().filter(|function| function.is_value_in(version));
    let friend = FALSE_FRIENDS.iter().find(|(name, _)| *name == key).map(|(_, meant)| *meant);
    let near = closest(key, functions.map(|function| function.name));
    match friend.or(near.filter(|name| name.len().abs_diff(key.len()) < 2 && key != "get_input")) {
        Some(meant) => Some(format!("did you mean `{meant}`?")),
        None => is_cfn.then(|| "Heat has no such function".to_owned()),
    }
}

/// Whether the name is too odd to be an ordinary key, as `filter` or `if` might be.
fn is_distinctive(function: &Definition) -> bool {
    function.name.contains(['_', ':'])
}
