//! Resource types: their names, properties and attributes.

use std::sync::Arc;

use calor_hot::Purpose;
use calor_hot::describe::{self, is_template_name};
use calor_model::schema::{Fields, PropertySchema, Rule, TypeSchema, ValueType};
use calor_model::{Span, Target, python};
use calor_source::{File, Node};
use gen_lsp_types::CompletionItemKind;

use super::Part::{self, Item, Key};
use super::{Scope, Slot, Symbol, declared, files};
use crate::environments::maps;
use crate::{Type, sketch};

/// The properties in which a group defines its members.
const MEMBER_KEYS: [&str; 2] = ["resource_def", "resource"];

/// What a type's name stands for.
enum Meaning {
    Schema(Arc<TypeSchema>),
    Template(File),
}

impl Scope<'_> {
    pub(super) fn types(&self) -> Vec<Symbol> {
        let mappings = self.project.mappings(self.path);
        let mut typed = self.meaning("", self.word).and_then(|meaning| self.explain(&meaning));
        if let Some(symbol) = &mut typed {
            let is_built_in = self.project.host.type_named(self.word).is_some();
            let applies = !is_built_in || !self.project.workspace.environments.is_empty();
            let entry = mappings.iter().find(|entry| applies && maps(entry, self.word));
            symbol.definitions.extend(entry.map(|entry| entry.key_span.clone()));
        }
        let mapped = mappings.iter().filter(|it| !it.key.ends_with('*')).map(|entry| Symbol {
            detail: format!("mapped to {}", entry.value.as_str().unwrap_or_default()),
            definitions: vec![entry.key_span.clone()],
            ..Symbol::new(&*entry.key, CompletionItemKind::Class)
        });
        let built_in = self.project.host.types.iter().map(built_in);
        typed
            .into_iter()
            .chain(built_in)
            .chain(mapped)
            .chain(self.paths(is_template_name))
            .collect()
    }

    /// What can stand at `path` inside the properties of the resource `name`.
    pub(super) fn property_slot(&self, name: &str, resource: &Node, path: &[Part]) -> Slot {
        if let [Key(key), inside @ ..] = path
            && let Some(member) = member(resource).filter(|_| MEMBER_KEYS.contains(key))
        {
            match inside {
                [Key("type")] => return Slot::values(self.types()),
                [Key("properties"), path @ ..] => return self.property_slot("", member, path),
                [] if *key == "resource" => {
                    return Slot::keys(super::words::explained(["type", "properties", "metadata"]));
                }
                _ => {}
            }
        }
        match (self.meaning_of(name, resource), path) {
            (Some(Meaning::Schema(schema)), [Key("resources"), Item(_)])
                if schema.name == "OS::Heat::ResourceChain" =>
            {
                Slot::values(self.types())
            }
            (Some(Meaning::Schema(schema)), _) => self.field_slot(&schema.properties, path, true),
            (Some(Meaning::Template(file)), _) => parameter_slot(&sketch::tree(&file), path),
            (None, _) => Slot::default(),
        }
    }

    pub(super) fn update_policy_slot(&self, name: &str, resource: &Node, path: &[Part]) -> Slot {
        match self.meaning_of(name, resource) {
            Some(Meaning::Schema(schema)) => self.field_slot(&schema.update_policy, path, false),
            _ => Slot::default(),
        }
    }

    /// A group has its members' attributes too, and a deployment its config's outputs.
    pub(super) fn attributes(&self, name: &str, resource: &Node) -> Vec<Symbol> {
        let mut attributes = match self.meaning_of(name, resource) {
            Some(Meaning::Template(file)) => return declared::outputs(&sketch::tree(&file)),
            Some(Meaning::Schema(schema)) => own_attributes(&schema),
            None => return Vec::new(),
        };
        attributes.extend(member(resource).into_iter().flat_map(|it| self.attributes("", it)));
        let outputs = self.config_outputs(resource).unwrap_or_default().iter();
        attributes.extend(outputs.filter_map(|output| {
            let name = output.get("name")?;
            Some(Symbol {
                description: declared::text(output.value(), "description"),
                definitions: vec![name.span().clone()],
                ..Symbol::new(name.as_str()?, CompletionItemKind::Field)
            })
        }));
        attributes
    }

    fn config_outputs(&self, deployment: &Node) -> Option<&[Node]> {
        let config = deployment.value()["properties"]["config"]["get_resource"].as_str()?;
        Some(self.node(&["resources", config, "properties", "outputs"].map(Key))?.items())
    }

    fn meaning_of(&self, name: &str, resource: &Node) -> Option<Meaning> {
        self.meaning(name, describe::part(resource.value(), "type").as_str()?)
    }

    /// Asks the linker that validation uses, so that globs, chains and old names count.
    fn meaning(&self, resource: &str, type_name: &str) -> Option<Meaning> {
        if is_template_name(type_name) {
            return self.file_named(type_name).map(Meaning::Template);
        }
        let schema = |name: &str| Some(self.project.host.type_named(name)?.schema.clone());
        let schemas = |name: &str| Some(Box::new(schema(name)?) as Box<dyn AsRef<TypeSchema>>);
        let linker = calor_hot::compile(&self.project.stack(self.path)?, Purpose::Validate).linker;
        let link = linker.link(resource, type_name, &Span::default(), &schemas).ok()?;
        match link.target {
            Target::Type(name) => schema(&name).map(Meaning::Schema),
            Target::Module(module) => {
                let file = self.project.file(&self.project.path(&module.name));
                file.map(Meaning::Template).or_else(|| schema(type_name).map(Meaning::Schema))
            }
        }
    }

    /// The word at the cursor, as a type.
    fn explain(&self, meaning: &Meaning) -> Option<Symbol> {
        let mut symbol = match meaning {
            Meaning::Schema(schema) => built_in(self.project.host.type_named(&schema.name)?),
            Meaning::Template(file) => Symbol {
                description: declared::text(sketch::tree(file).value(), "description"),
                definitions: vec![files::start_of(file)],
                ..Symbol::new(file.name(), CompletionItemKind::Class)
            },
        };
        let properties = match meaning {
            Meaning::Schema(schema) => self.fields(&schema.properties, true),
            Meaning::Template(file) => parameter_slot(&sketch::tree(file), &[]).keys,
        };
        let required = properties.iter().filter(|property| property.is_required);
        let required: Vec<_> = required.map(|property| format!("`{}`", property.name)).collect();
        if !required.is_empty() {
            symbol.description += &format!("\n\nIt requires {}.", required.join(", "));
        }
        if symbol.name != self.word {
            symbol.detail = format!("stands for {}", symbol.name);
        }
        Some(Symbol { name: self.word.to_owned(), ..symbol })
    }

    fn field_slot(&self, fields: &Fields, path: &[Part], are_properties: bool) -> Slot {
        match path {
            [] => Slot::keys(self.fields(fields, are_properties)),
            [Key(key), path @ ..] => match fields.get(*key) {
                Some(field) => self.value_slot(field, path),
                None => Slot::default(),
            },
            [Item(_), ..] => Slot::default(),
        }
    }

    /// Sees through the functions whose arguments have the shape of their result.
    fn value_slot(&self, field: &PropertySchema, path: &[Part]) -> Slot {
        match (path, &field.items, &field.schema) {
            ([Key("if"), Item(1 | 2), path @ ..], ..)
            | ([Key("list_concat" | "list_concat_unique" | "map_merge"), Item(_), path @ ..], ..) => {
                self.value_slot(field, path)
            }
            ([Item(_), path @ ..] | [Key("repeat"), Key("template"), path @ ..], Some(item), _) => {
                self.value_slot(item, path)
            }
            (_, _, Some(fields)) => self.field_slot(fields, path, false),
            ([], ..) if field.value_type == ValueType::Boolean => Slot::choices(["true", "false"]),
            ([], ..) => Slot::choices(field.constraints.iter().flat_map(|it| match &it.rule {
                Rule::AllowedValues(values) => values.iter().map(python::str).collect(),
                _ => Vec::new(),
            })),
            _ => Slot::default(),
        }
    }

    fn fields(&self, fields: &Fields, are_properties: bool) -> Vec<Symbol> {
        let symbols = fields.iter().map(|(name, field)| Symbol {
            detail: (self.project.host.facts)(field, are_properties),
            description: field.description.clone(),
            is_offered: field.support.is_offered() && !field.refused,
            is_required: field.required,
            ..Symbol::new(&**name, CompletionItemKind::Property)
        });
        symbols.collect()
    }
}

/// What can stand at `path` inside the values given to a template's parameters.
pub(super) fn parameter_slot(template: &Node, path: &[Part]) -> Slot {
    let declarations = describe::part(template.value(), "parameters");
    match path {
        [] => Slot::keys(declared::parameters(template, CompletionItemKind::Property)),
        [Key(name)] if declarations[*name]["type"].as_str() == Some("boolean") => {
            Slot::choices(["true", "false"])
        }
        [Key(name)] => {
            let constraints = declarations[*name]["constraints"].items().iter();
            Slot::choices(constraints.flat_map(|it| it["allowed_values"].items()).map(python::str))
        }
        _ => Slot::default(),
    }
}

fn member(group: &Node) -> Option<&Node> {
    let properties = group.get("properties")?;
    let is_group = group.get("type")?.as_str()?.ends_with("Group");
    MEMBER_KEYS.iter().find_map(|key| properties.get(key)).filter(|_| is_group)
}

fn built_in(Type { schema, deploys }: &Type) -> Symbol {
    Symbol {
        detail: if *deploys { "" } else { "calor validates this type, but cannot deploy it" }
            .into(),
        description: schema.description.clone(),
        is_offered: schema.support.is_offered(),
        ..Symbol::new(&schema.name, CompletionItemKind::Class)
    }
}

fn own_attributes(schema: &TypeSchema) -> Vec<Symbol> {
    let symbols = schema.attributes.iter().map(|(name, attribute)| Symbol {
        detail: attribute.value_type.name().to_owned(),
        description: attribute.description.clone(),
        is_offered: attribute.support.is_offered(),
        ..Symbol::new(&**name, CompletionItemKind::Field)
    });
    symbols.collect()
}
