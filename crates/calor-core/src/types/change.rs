use calor_model::schema::TypeSchema;
use calor_model::{Map, Name, Value};

/// How the wanted properties differ from the recorded ones. In a plan, `new` may hold unknown
/// values; those count as changed.
#[derive(Clone, Debug)]
pub struct Diff {
    pub old: Value,
    pub new: Value,
    /// Properties to bring in line. One may be listed though `old` and `new` agree: after drift, a
    /// release or half an update, the cloud may hold anything, so read it rather than trust `old`.
    pub changed: Vec<Name>,
    /// The resource's own `metadata` section differs.
    pub metadata_changed: bool,
}

/// What a change to one property takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assessment {
    pub effect: Effect,
    /// For the plan, when the effect alone would hide something: "the server restarts".
    pub note: Option<String>,
}

/// From the gentlest to the harshest.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
#[serde(rename_all = "snake_case")]
pub enum Effect {
    InPlace,
    /// In place, but a part of it is deleted that no rollback could bring back.
    Discard,
    /// The resource keeps its id and loses its contents.
    Rebuild,
    Replace,
    /// The change is not allowed.
    Refuse,
}

/// What is known of a resource before it is made or changed.
#[derive(Clone, Debug, Default)]
pub struct Prediction {
    /// What `get_resource` will give for a new resource, if that is known ahead.
    pub reference: Option<Value>,
    /// Attributes left out are unknown until the change is made.
    pub attributes: Map,
}

impl Diff {
    pub fn has(&self, property: &str) -> bool {
        self.changed.iter().any(|name| &**name == property)
    }

    /// The recorded attributes that an update leaves alone, unless the type knows better: all but
    /// `show` and those named like a changed property.
    pub fn unaffected(&self, attributes: &Value) -> Map {
        let mut kept = attributes.entries().clone();
        kept.retain(|name, _| &**name != "show" && !self.has(name));
        kept
    }
}

impl Assessment {
    /// By the property's `update_allowed` and `immutable`.
    pub fn by_schema(schema: &TypeSchema, property: &str) -> Self {
        match schema.properties.get(property) {
            Some(property) if property.immutable => Effect::Refuse,
            Some(property) if !property.update_allowed => Effect::Replace,
            _ => Effect::InPlace,
        }
        .into()
    }

    pub fn noting(effect: Effect, note: impl Into<String>) -> Self {
        Self { effect, note: Some(note.into()) }
    }
}

impl From<Effect> for Assessment {
    fn from(effect: Effect) -> Self {
        Self { effect, note: None }
    }
}
