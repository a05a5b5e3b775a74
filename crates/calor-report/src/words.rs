//! Names, numbers and values.

use std::cmp::Ordering;
use std::time::Duration;

use calor_core::ResourceRecord;
use calor_model::{MASK, Value};

/// `fleet.2` comes before `fleet.10`.
pub fn by_address(left: &str, right: &str) -> Ordering {
    fn steps(address: &str) -> impl Iterator<Item = (Option<u64>, &str)> {
        address.split('.').map(|step| (step.parse().ok(), step))
    }
    steps(left).cmp(steps(right))
}

pub fn duration(duration: Duration) -> String {
    match duration.as_secs() {
        ..60 => format!("{:.1}s", duration.as_secs_f64()),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

/// "1 error", "2 errors".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The value as it may be shown. A secret that the key did not open is masked like any other.
pub fn shown(value: &Value, show_secrets: bool) -> Value {
    match value.is_known() {
        true if show_secrets => value.clone(),
        true => value.masked(),
        false if value.is_secret() => MASK.into(),
        false => value.map_children(|item| shown(item, show_secrets)),
    }
}

/// The newest reading of each attribute.
pub fn attributes(record: &ResourceRecord) -> Value {
    let mut attributes = record.attributes.entries().clone();
    attributes.extend(record.latest.entries().clone());
    Value::from(attributes).keyed_like(&record.attributes)
}

/// Text as it is, and anything else as JSON: on one line if that is short.
pub fn spell(value: &Value) -> String {
    const ONE_LINE: usize = 100;
    let json = match value.as_str() {
        Some(text) => return text.to_owned(),
        None if value.weight() <= ONE_LINE => serde_json::to_string(&value.revealed()),
        None => serde_json::to_string_pretty(&value.revealed()),
    };
    json.unwrap_or_default()
}
