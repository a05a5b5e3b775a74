//! The names and ids of another cloud's things, which take the place of the sandbox's own.

mod adopt;
mod networks;

use serde_json::{Value, json};

pub(crate) use self::adopt::{ADOPTED, adopt, zones};
use crate::Options;
use crate::cloud::{Context, Site};
use crate::json::{Json, plain};

/// Each section, with what an entry may have besides its `name`.
const SECTIONS: &[(&str, &[&str])] = &[
    ("images", &["id", "min_disk", "min_ram"]),
    ("flavors", &["id", "vcpus", "ram", "disk"]),
    ("volume_types", &["id"]),
    ("zones", &[]),
    ("volume_zones", &[]),
    ("key_pairs", &[]),
    ("security_groups", &["id"]),
    ("networks", &["id", "external", "shared", "subnets"]),
    ("routers", &["id", "gateway", "subnets"]),
];
const SUBNET_KEYS: &[&str] = &["id", "cidr", "gateway_ip", "enable_dhcp"];

/// What a sandbox holds in place of its first resources. The default changes nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Names(Value);

/// Why a document is no [`Names`], and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{reason}")]
pub struct NamesError {
    /// Empty if the whole document is at fault.
    pub section: String,
    pub entry: Option<usize>,
    pub reason: String,
}

impl Names {
    /// Reads a map of sections, each a list of names or of entries, and tries it on a new cloud.
    pub fn new(document: &Value) -> Result<Self, NamesError> {
        let known = || SECTIONS.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
        if !document.is_object() {
            return Err(mistake("", None, format!("expected a map with any of {}", known())));
        }
        let mut sections = json!({});
        for (section, entries) in document.entries() {
            let whole = |reason| mistake(section, None, reason);
            let (_, keys) = (SECTIONS.iter().find(|(name, _)| name == section))
                .ok_or_else(|| whole(format!("`{section}` is none of {}", known())))?;
            let entries =
                entries.as_array().ok_or_else(|| whole(format!("`{section}` must be a list")))?;
            let read = entries.iter().enumerate().map(|(index, given)| {
                entry(given, keys, section == "networks")
                    .map_err(|reason| mistake(section, Some(index), reason))
            });
            sections.set(section, read.collect::<Result<Value, _>>()?);
        }
        let names = Self(sections);
        let mut store = crate::seed::store().map_err(|it| mistake("", None, it.to_string()))?;
        adopt(&mut Context::new(&mut store, &Options::default(), &Site::default(), 0), &names)?;
        Ok(names)
    }

    fn has(&self, section: &str) -> bool {
        self.0.get(section).is_some()
    }
}

/// An entry as a map, with a text for its name and its id.
fn entry(given: &Value, keys: &[&str], has_subnets: bool) -> Result<Value, String> {
    let mut entry = if given.is_object() { given.clone() } else { json!({"name": given}) };
    if let Some((key, _)) =
        entry.entries().find(|(key, _)| *key != "name" && !keys.contains(&key.as_str()))
    {
        return Err(format!("`{key}` is none of {}", [&["name"], keys].concat().join(", ")));
    }
    for key in ["name", "id"] {
        match entry.get(key) {
            Some(value @ (Value::String(_) | Value::Number(_))) => {
                entry.set(key, plain(value).into_owned());
            }
            Some(_) => return Err(format!("an entry's {key} must be a text")),
            None => {}
        }
    }
    if ["name", "id", "cidr"].iter().all(|key| entry.given(key).is_none()) {
        return Err("an entry needs a name".into());
    }
    if ["external", "shared"].iter().any(|key| entry.get(key).is_some_and(|it| !it.is_boolean())) {
        return Err("`external` and `shared` must be true or false".into());
    }
    match entry.get("subnets") {
        Some(Value::Array(subnets)) if has_subnets => {
            let subnets = subnets.iter().map(|subnet| self::entry(subnet, SUBNET_KEYS, false));
            entry.set("subnets", subnets.collect::<Result<Value, _>>()?);
        }
        Some(Value::Array(_)) | None => {}
        Some(_) => return Err("`subnets` must be a list".into()),
    }
    Ok(entry)
}

fn mistake(section: &str, entry: Option<usize>, reason: String) -> NamesError {
    NamesError { section: section.into(), entry, reason }
}
