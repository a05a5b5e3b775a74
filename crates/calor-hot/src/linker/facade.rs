//! Whether a template can stand in for the type that it is mapped over.

use calor_model::Name;
use calor_model::schema::{TypeSchema, ValueType};
use indexmap::{IndexMap, IndexSet};

use super::Template;

/// What users of a type or a template rely on.
pub(super) struct Interface {
    properties: IndexMap<Name, Property>,
    attributes: IndexSet<Name>,
}

struct Property {
    value_type: ValueType,
    is_required: bool,
}

impl Interface {
    pub(super) fn of_type(schema: &TypeSchema) -> Self {
        let properties = schema.properties.iter().map(|(name, property)| {
            let value_type = match property.value_type {
                ValueType::Integer => ValueType::Number,
                other => other,
            };
            (name.clone(), Property { value_type, is_required: property.required })
        });
        Self {
            properties: properties.collect(),
            attributes: schema.attributes.keys().cloned().collect(),
        }
    }

    pub(super) fn of_template((module, declarations): &Template) -> Self {
        let properties = declarations.iter().filter_map(|declaration| {
            let (value_type, is_required) =
                (declaration.kind?.value_type(), declaration.default.is_none());
            Some((declaration.name.clone(), Property { value_type, is_required }))
        });
        Self {
            properties: properties.collect(),
            attributes: module.outputs.keys().cloned().collect(),
        }
    }

    /// The first way in which `provider` falls short of this interface.
    pub(super) fn mismatch(&self, provider: &Self) -> Option<String> {
        let changed =
            self.properties.iter().find_map(|(name, wanted)| match provider.properties.get(name) {
                None => wanted
                    .is_required
                    .then(|| format!("it has no parameter for the required property `{name}`")),
                Some(found)
                    if wanted.value_type == found.value_type
                        || wanted.value_type == ValueType::Any =>
                {
                    None
                }
                Some(_) => {
                    Some(format!("its parameter `{name}` must take a {}", wanted.value_type.name()))
                }
            });
        let added = || {
            let mut required =
                provider.properties.iter().filter(|(_, property)| property.is_required);
            let (name, _) = required.find(|(name, _)| !self.properties.contains_key(*name))?;
            Some(format!("it requires `{name}`, which is no property of that type"))
        };
        let lost = || {
            let name =
                self.attributes.difference(&provider.attributes).find(|name| &***name != "show")?;
            Some(format!("it has no output for the attribute `{name}`"))
        };
        changed.or_else(added).or_else(lost)
    }
}
