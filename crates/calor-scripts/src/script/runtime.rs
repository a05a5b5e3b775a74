//! An instance's runtime properties.
//!
//! What scripts write is shared with the instance's own record, its *keeper*, as a map of the
//! `values`, the keys that were `removed`, and the `authors`: the install operation that first set
//! each. Beneath that lies what the operation's record says of the earlier steps.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use calor_core::{Job, ResourceRecord};
use calor_model::{Map, Name, Value, names_a_secret, python};
use parking_lot::Mutex;
use tokio::sync::OwnedMutexGuard;

use super::{RunsAt, WRITTEN};

/// Lets one operation at a time act on an instance, so that none undoes another's write.
#[derive(Default)]
pub(super) struct Turns(Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>);

impl Turns {
    pub(super) async fn take(&self, given: &Value) -> Vec<OwnedMutexGuard<()>> {
        let ids: BTreeSet<_> =
            given["parties"].children().filter_map(|it| it["id"].as_str()).collect();
        let mut taken = Vec::new();
        for id in ids {
            let turn = self.0.lock().entry(id.to_owned()).or_default().clone();
            taken.push(turn.lock_owned().await);
        }
        taken
    }
}

/// The instance's own record, and then the operations that outlast it and so need a copy.
pub(super) fn keepers(record: &ResourceRecord, role: &str, party: &Value) -> Vec<Name> {
    match party["keepers"].as_list() {
        Some(names) => names.iter().filter_map(Value::as_str).map(Name::from).collect(),
        // An address starts with the instance whose chain the operation is in.
        None => {
            let names = record.address.names().unwrap_or_default().into_iter();
            let at = match role {
                "node" | "source" => 0,
                "target" => 2,
                _ => return Vec::new(),
            };
            names.skip(at).take(1).collect()
        }
    }
}

/// `role` is empty for an instance that the operation is only related to.
pub(super) fn read(job: &Job, role: &str, party: &Value) -> Value {
    let own = job.data(WRITTEN)[role].clone();
    let layers = party["runtime"].items().iter().chain([&own]);
    let mut all: Map = layers.flat_map(|layer| layer.entries().clone()).collect();
    all.retain(|_, value| !value.is_null());
    let shared = shared(job, role, party);
    all.extend(shared["values"].entries().clone());
    all.retain(|key, _| shared["removed"].get(key).is_none());
    all.into()
}

/// Sets a property, or with no `value` removes it.
pub(super) fn write(job: &Job, role: &str, party: &Value, key: &Name, value: Option<Value>) {
    // A script sees secrets as plain text, so what it writes back is marked again.
    let entry = job.mark_echoes(&mark_by_name(&Value::map([(key.clone(), value.clone())]), ""));
    let with = |map: &Value, value: Value| map.with(key.clone(), value).keyed_like(&entry);
    let mut shared = shared(job, role, party);
    if matches!(RunsAt::of(job.properties()), RunsAt::Install | RunsAt::Update) {
        let written = job.data(WRITTEN);
        job.set_data(WRITTEN, written.with(role, with(&written[role], entry[key].clone())));
        if shared["authors"].get(key).is_none() {
            shared =
                shared.with("authors", with(&shared["authors"], job.address().as_str().into()));
        }
    }
    let removed = match value {
        Some(_) => shared["removed"].without(key),
        None => with(&shared["removed"], true.into()),
    };
    shared =
        shared.with("values", with(&shared["values"], entry[key].clone())).with("removed", removed);
    keepers(job.record(), role, party).iter().for_each(|keeper| job.share(keeper, shared.clone()));
}

/// What the operation has set, by role. After a heal, that includes what it found still there
/// from its first run.
pub(super) fn written(job: &Job) -> Value {
    let mut written = job.data(WRITTEN);
    for (role, party) in job.record().late_inputs["parties"].entries() {
        let shared = shared(job, role, party);
        for (key, author) in shared["authors"].entries() {
            if author.as_str() == Some(job.address().as_str()) && written[role].get(key).is_none() {
                let own = written[role].with(key.clone(), shared["values"][key].clone());
                written = written.with(role.clone(), own.keyed_like(&shared["values"]));
            }
        }
    }
    written
}

/// What the operation is given, with the runtime properties that it reads as they are now.
pub(super) fn present(job: &Job, given: &Value) -> Value {
    ["inputs", "properties", "parties", "login"].into_iter().fold(given.clone(), |all, name| {
        let noted = given["present"].get(name).unwrap_or(&given[name]);
        let filled = fill(job, noted);
        if filled != *noted {
            // A value may have landed under a name that makes it a secret.
            job.mark_echoes(&mark_by_name(&filled, ""));
        }
        all.with(name, filled)
    })
}

/// Follows the notes that stand for a `get_attribute`, and for a `concat` around one.
fn fill(job: &Job, value: &Value) -> Value {
    if let Some(parts) = value.get("calor:join").map(|parts| fill(job, parts)) {
        let text: String = parts.items().iter().map(python::str).collect();
        return Value::from(text).marked_like(&parts);
    }
    let Some(read) = value.get("calor:read") else { return value.map_children(|it| fill(job, it)) };
    let shared = job.shared(&keeper(job, read["keeper"].as_str().unwrap_or_default()));
    let found = read["path"]
        .items()
        .split_first()
        .and_then(|(key, rest)| Some(shared["values"].get(&python::str(key))?.select(rest)));
    match found {
        None => read["recorded"].clone(),
        Some(found) if found.is_null() => read["fallback"].clone(),
        Some(found) => found,
    }
}

fn shared(job: &Job, role: &str, party: &Value) -> Value {
    let own = keepers(job.record(), role, party).into_iter().next();
    own.map(|own| job.shared(&keeper(job, &own))).unwrap_or_default()
}

/// Where this operation finds the properties of the instance whose own record has this name.
fn keeper(job: &Job, instance: &str) -> Name {
    let record = job.record();
    let keepers = record.late_inputs["parties"]["node"]["keepers"].items();
    let has_copy = keepers.first().and_then(Value::as_str) == Some(instance)
        && keepers.iter().any(|it| it.as_str() == Some(&record.name));
    if has_copy { record.name.clone() } else { instance.into() }
}

/// Marks private keys, and text that is named like a secret. A list's items go by its name.
fn mark_by_name(value: &Value, name: &str) -> Value {
    let mut keys = value.entries().keys();
    match value.as_str() {
        Some("") => value.clone(),
        Some(text) if names_a_secret(name) || text.contains("PRIVATE KEY-----") => {
            value.clone().into_secret()
        }
        _ => value.map_children(|child| mark_by_name(child, keys.next().map_or(name, |key| key))),
    }
}
