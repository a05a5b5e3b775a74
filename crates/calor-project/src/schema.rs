//! The file's keys. The JSON schema is their one list: the reader and the editor both go by it.

use std::sync::LazyLock;

use serde_json::Value as Json;

static SCHEMA: LazyLock<Json> = LazyLock::new(|| {
    serde_json::from_str(include_str!("../calor.schema.json")).unwrap_or_default()
});

/// A kind of map in the file.
#[derive(Clone, Copy)]
pub enum Section {
    Top,
    Target,
    Stack,
    /// The forms of a parameter's value.
    Value,
}

/// Each key, and what it means.
pub fn keys(section: Section) -> impl Iterator<Item = (&'static str, &'static str)> {
    let map = match section {
        Section::Top => &*SCHEMA,
        Section::Target => &SCHEMA["definitions"]["target"],
        Section::Stack => &SCHEMA["definitions"]["stack"],
        Section::Value => &SCHEMA["definitions"]["value"]["then"],
    };
    let keys = map["properties"].as_object().into_iter().flatten();
    keys.map(|(key, it)| (key.as_str(), it["description"].as_str().unwrap_or_default()))
}
