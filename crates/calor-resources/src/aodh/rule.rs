//! Each function makes an alarm's rule from the properties that are particular to its type.

use calor_model::{Value, python};
use serde_json::{Value as Json, json};

use crate::cloud::Text;

/// Nova's meters carry a server's metadata under another prefix than the rest do.
const NOVA_METERS: &[&str] = &[
    "cpu",
    "cpu_util",
    "disk.ephemeral.size",
    "disk.root.size",
    "instance",
    "memory",
    "memory.resident",
    "memory.usage",
    "vcpus",
];
/// Those that come with a `.rate` of the same name, by the start and the end of it.
const NOVA_COUNTERS: [(&[&str], &[&str]); 2] = [
    (&["disk.read", "disk.write", "disk.device.read", "disk.device.write"], &["bytes", "requests"]),
    (&["network.incoming", "network.outgoing"], &["bytes", "packets"]),
];

pub(super) fn plain(properties: &Value) -> Json {
    without_nulls(properties).to_json()
}

/// `matching_metadata` is shorthand for further conditions.
pub(super) fn of_meter(properties: &Value) -> Json {
    let prefix =
        if is_novas(properties["meter_name"].str()) { "user_metadata" } else { "metering" };
    let conditions = properties["matching_metadata"].entries().iter().map(|(key, value)| {
        let key = key.strip_prefix("metadata.").unwrap_or(key);
        let key =
            key.strip_prefix("metering.").or(key.strip_prefix("user_metadata.")).unwrap_or(key);
        let (field, value) = (format!("metadata.{prefix}.{key}"), python::str(value));
        Value::map([("field", &*field), ("op", "eq"), ("value", &*value)])
    });
    let query = Value::list(properties["query"].items().iter().cloned().chain(conditions));
    plain(&properties.without("matching_metadata").with("query", query))
}

pub(super) fn composite(properties: &Value) -> Json {
    let rule = &properties["composite_rule"];
    json!({rule["operator"].str(): rule["rules"].to_json()})
}

pub(super) fn of_pool(properties: &Value) -> Json {
    json!({
        "pool_id": properties["pool"].str(),
        "stack_id": properties["stack"].str(),
        "autoscaling_group_id": properties["autoscaling_group_id"].str(),
    })
}

fn is_novas(meter: &str) -> bool {
    let counter = meter.strip_suffix(".rate").unwrap_or(meter).rsplit_once('.');
    NOVA_METERS.contains(&meter)
        || counter.is_some_and(|(start, end)| {
            NOVA_COUNTERS
                .iter()
                .any(|(starts, ends)| starts.contains(&start) && ends.contains(&end))
        })
}

fn without_nulls(value: &Value) -> Value {
    match value.as_map() {
        Some(map) => {
            let given = map.iter().filter(|(_, item)| !item.is_null());
            Value::map(given.map(|(key, item)| (key.clone(), without_nulls(item))))
        }
        None => value.map_children(without_nulls),
    }
}
