//! Finds the secrets that are written out in a template, for those who may not see them.
//!
//! It goes by the names of keys and evaluates nothing. So it also covers what no condition has
//! chosen, and whatever a registry or a function makes of a type. In doubt it marks too much.

use std::collections::HashSet;

use calor_model::schema::{PropertySchema, TypeSchema};
use calor_model::{Name, Value, python};
use calor_source::File;

use crate::describe::{marked_template, part};
use crate::gather::template_root;
use crate::parameters::declares_hidden;

/// The functions whose arguments only say where a value is.
const REFERENCES: [&str; 6] =
    ["get_param", "get_attr", "get_resource", "get_file", "Ref", "Fn::GetAtt"];

/// How far templates that are given as text are followed. One further in counts as secret.
const INLINE_DEPTH: usize = 3;

/// The names of the properties that take a secret.
#[derive(Clone, Default)]
pub struct SecretKeys(HashSet<Name>);

impl SecretKeys {
    pub fn add_type(&mut self, schema: &TypeSchema) {
        schema.properties.iter().for_each(|(name, property)| self.add_property(name, property));
    }

    /// Adds the hidden parameters of each template in `value`, be it a map or text.
    pub fn add_templates(&mut self, value: &Value) {
        self.add_templates_within(value, INLINE_DEPTH + 1);
    }

    /// The template with what it gives to such properties marked, wherever that stands: it may
    /// have come by an alias.
    pub fn mark(&self, template: &Value) -> Value {
        self.mark_within(template, INLINE_DEPTH)
    }

    /// The names of the files from which the template fills such properties.
    pub fn files_read_by(&self, template: &Value) -> Vec<Name> {
        let mut names = Vec::new();
        visit(part(template, "resources"), &mut |value| {
            for (_, given) in value.entries().iter().filter(|(key, _)| self.0.contains(*key)) {
                visit(given, &mut |it| names.extend(it["get_file"].as_str().map(Name::from)));
            }
        });
        names
    }

    fn add_property(&mut self, name: &Name, property: &PropertySchema) {
        if property.secret {
            self.0.extend([name].into_iter().chain(property.formerly.last()).cloned());
        }
        property.items.iter().for_each(|items| self.add_property(name, items));
        property.schema.iter().flatten().for_each(|(name, field)| self.add_property(name, field));
    }

    fn add_templates_within(&mut self, value: &Value, depth: usize) {
        visit(value, &mut |value| {
            let is_cfn = value.get("heat_template_version").is_none();
            let declared = part(value, "parameters").entries().iter();
            let hidden = declared.filter(|(_, declaration)| declares_hidden(declaration, is_cfn));
            self.0.extend(hidden.map(|(name, _)| name.clone()));
            if let Some(inline) = (depth > 0).then(|| inline_template(value)).flatten() {
                self.add_templates_within(&inline, depth - 1);
            }
        });
    }

    fn mark_within(&self, template: &Value, depth: usize) -> Value {
        let mut marked = within(template, ["resources", "Resources"], |resources| {
            resources.map_children(|resource| {
                within(resource, ["properties", "Properties"], |it| self.mark_given(it, depth))
            })
        });
        let (mut texts, mut reads_mappings) = (Vec::new(), false);
        marked.collect_secrets(&mut texts);
        visit(&marked, &mut |it| {
            reads_mappings |= it.is_secret() && it.get("Fn::FindInMap").is_some();
        });
        if reads_mappings {
            marked = within(&marked, ["Mappings"], |mappings| mappings.clone().into_secret());
        }
        mark_equal(&marked, &texts.into_iter().collect())
    }

    fn mark_given(&self, value: &Value, depth: usize) -> Value {
        if let Some(inline) = inline_template(value) {
            let is_secret = depth == 0 || self.mark_within(&inline, depth - 1).holds_secret();
            return if is_secret { value.clone().into_secret() } else { value.clone() };
        }
        let mut keys = value.entries().keys();
        value.map_children(|child| match keys.next().is_some_and(|key| self.0.contains(key)) {
            true if python::truthy(child) && !is_reference(child) => child.clone().into_secret(),
            _ => self.mark_given(child, depth),
        })
    }
}

fn visit(value: &Value, visitor: &mut dyn FnMut(&Value)) {
    visitor(value);
    value.children().for_each(|child| visit(child, visitor));
}

/// `map` with the values of `keys` changed.
fn within<const N: usize>(map: &Value, keys: [&str; N], change: impl Fn(&Value) -> Value) -> Value {
    keys.into_iter().fold(map.clone(), |map, key| match map.get(key) {
        Some(value) => map.with(key, change(value)),
        None => map,
    })
}

fn is_reference(value: &Value) -> bool {
    value.entries().len() == 1 && REFERENCES.iter().any(|name| value.get(name).is_some())
}

fn inline_template(text: &Value) -> Option<Value> {
    template_root(&File::new("", text.as_str()?)).map(marked_template)
}

fn mark_equal(value: &Value, texts: &HashSet<Name>) -> Value {
    match value.as_str() {
        Some(text) if texts.contains(text) => value.clone().into_secret(),
        _ => value.map_children(|child| mark_equal(child, texts)),
    }
}
