//! A resource type's properties and attributes, declared once for validation, plans and docs.

use indexmap::IndexMap;

use crate::{Name, Problem, Step, Value};

#[derive(Clone, Debug, Default)]
pub struct TypeSchema {
    pub name: String,
    pub properties: IndexMap<Name, PropertySchema>,
    pub attributes: IndexMap<Name, AttributeSchema>,
    /// Names beyond `attributes` may be asked for too; the type decides what they mean.
    pub any_attribute: bool,
}

#[derive(Clone, Debug, Default)]
pub struct PropertySchema {
    /// A change is made in place. Otherwise it replaces the resource.
    pub update_allowed: bool,
    /// A change is refused.
    pub immutable: bool,
}

#[derive(Clone, Debug, Default)]
pub struct AttributeSchema {
    /// Other resources can change it, so outputs read it afresh when an operation ends.
    pub volatile: bool,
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
        Checked { value: properties.clone(), ..Checked::default() }
    }

    pub fn check_update_policy(&self, policy: &Value) -> Checked {
        self.check(policy)
    }
}
