//! A resource type's properties and attributes, declared once for validation, plans and docs.
//!
//! The types deserialise from the data files that declare them. [`ValueType`] and [`Constraint`]
//! also serve on their own, for a template's parameters.

mod check;
mod constraint;
mod custom;
mod format;
mod pattern;
#[cfg(test)]
mod tests;
mod value_type;

use indexmap::IndexMap;
use serde::Deserialize;

use crate::{Name, Problem, Step, Value};

pub use constraint::{Bounds, Constraint, Rule};
pub use custom::{CLOUD_KINDS, Custom};
pub use format::Format;
pub use pattern::Pattern;
pub use value_type::ValueType;

/// The keys that a map may have.
pub type Fields = IndexMap<Name, PropertySchema>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TypeSchema {
    pub name: String,
    pub description: String,
    pub support: Support,
    pub properties: Fields,
    /// Every property and update policy is accepted as it is given.
    pub any_property: bool,
    pub attributes: IndexMap<Name, AttributeSchema>,
    /// Names beyond `attributes` may be asked for too; the type decides what they mean.
    pub any_attribute: bool,
    pub update_policy: Fields,
    /// A template may give it `deletion_policy: Snapshot`.
    pub snapshot_on_delete: bool,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct PropertySchema {
    #[serde(rename = "type")]
    pub value_type: ValueType,
    pub description: String,
    pub support: Support,
    pub required: bool,
    /// Null if there is none.
    pub default: Value,
    /// A change is made in place. Otherwise it replaces the resource.
    pub update_allowed: bool,
    /// A change is refused.
    pub immutable: bool,
    /// The value is a secret wherever it comes from.
    pub secret: bool,
    /// The name is reserved, and giving it a value is an error.
    pub refused: bool,
    pub constraints: Vec<Constraint>,
    /// What a list's items must be.
    pub items: Option<Box<PropertySchema>>,
    /// What a map may hold. Without it, anything.
    pub schema: Option<Fields>,
    /// The value, or each item of it, names this kind of thing, whose id takes its place.
    pub resolve: Option<Name>,
    /// The keys that lead, from the map that holds this property, to an older spelling of it.
    pub formerly: Vec<Name>,
    /// An older property whose value becomes this list's last item.
    pub append: Option<Appended>,
    /// Left out of the checked value, as another property takes over what it said.
    pub dropped: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Appended {
    pub from: Name,
    /// The item is a map that holds the value under this key.
    pub key: Option<Name>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AttributeSchema {
    #[serde(rename = "type")]
    pub value_type: ValueType,
    pub description: String,
    pub support: Support,
    /// Other resources can change it, so outputs read it afresh when an operation ends.
    pub volatile: bool,
}

/// How Heat regards a type, property or attribute.
#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "snake_case")]
pub enum Support {
    #[default]
    Supported,
    /// It works, with no promise that it will stay.
    Unsupported,
    Deprecated,
    /// Kept for old templates, and neither listed nor suggested.
    Hidden,
    /// Heat accepts the type and makes nothing.
    Retired,
}

/// Properties after a schema has checked them.
#[derive(Debug, Default)]
pub struct Checked {
    /// A map with types converted, defaults filled in and old names translated. A property with
    /// no value and no default is absent. Unknown parts stay unknown.
    pub value: Value,
    /// Paths lead into the properties as they were given.
    pub problems: Vec<Problem>,
    pub lookups: Vec<Lookup>,
}

/// A known value that must name something in the cloud.
#[derive(Clone, Debug)]
pub struct Lookup {
    /// Where it stands in the checked value.
    pub path: Vec<Step>,
    /// What it names, as a custom constraint: `nova.flavor`.
    pub kind: Name,
    pub name: Value,
    /// The id takes the name's place. Otherwise it only has to exist.
    pub resolve: bool,
}

impl TypeSchema {
    pub fn check(&self, properties: &Value) -> Checked {
        check::section(self, "property", &self.properties, properties)
    }

    pub fn check_update_policy(&self, policy: &Value) -> Checked {
        check::section(self, "update policy", &self.update_policy, policy)
    }
}

impl Support {
    /// Whether a new template should be told of it.
    pub fn is_offered(self) -> bool {
        !matches!(self, Self::Hidden | Self::Retired)
    }
}
