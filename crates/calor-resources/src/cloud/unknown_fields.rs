//! The fields of a cloud's entry that calor has no name for. Any of them may narrow what the entry
//! allows, so an entry is never made again without them.

use serde_json::{Map, Value as Json, json};

use super::{Outcome, StepError};

/// Those that are set.
pub(crate) fn unknown_fields(entry: &Json, is_known: impl Fn(&str) -> bool) -> Map<String, Json> {
    let is_set = |value: &Json| ![json!(null), json!(""), json!([]), json!({})].contains(value);
    let fields = entry.as_object().into_iter().flatten();
    let unknown = fields.filter(|(name, value)| !is_known(name) && is_set(value));
    unknown.map(|(name, value)| (name.clone(), value.clone())).collect()
}

/// For an entry that changes only by being removed and added. A crash between the two would lose
/// what was being carried over, so one with an unknown field is left alone.
pub(crate) fn ensure_remakable(what: &str, entry: &Json, known: &[&str]) -> Outcome {
    match unknown_fields(entry, |name| known.contains(&name)).keys().next() {
        Some(name) => Err(StepError::hinting(
            format!("{what} has the field `{name}`, which calor would lose by making it again"),
            "change it by hand, or take it out in one update and put it back in the next",
        )),
        None => Ok(()),
    }
}
