//! What has been read of a project so far.

use std::collections::{HashMap, HashSet};

use calor_model::{Severity, Step, Value};
use calor_openstack::Session;
use indexmap::IndexMap;
use serde_json::Value as Json;

use super::Found;
use crate::cloud::{Outcome, StepError, Text, definitions, marker};
use crate::rest::Rest;

/// How the names begin of what a state in the cloud is kept in.
const STATE: &str = "calor-state";

/// A type's name, and what one of it is called.
pub(super) type Kind = (&'static str, &'static str);

pub(super) struct Survey<'a> {
    pub session: &'a Session,
    held: HashSet<String>,
    /// By physical id. A part comes after its whole.
    pub found: IndexMap<String, Entry>,
    /// The noun and the name of all that was listed, be it free or not.
    pub seen: HashMap<String, (&'static str, String)>,
    /// Values that are attributes of what was found, each with that one's id.
    pub attributes: HashMap<String, (String, &'static str)>,
    pub in_stacks: usize,
    pub notes: Vec<String>,
}

pub(super) struct Entry {
    pub found: Found,
    /// The ids of what it comes along with.
    pub wholes: Vec<String>,
    pub after: Vec<String>,
    /// They are told only if it is chosen.
    pub notes: Vec<String>,
}

impl<'a> Survey<'a> {
    pub(super) fn new(session: &'a Session, held: HashSet<String>) -> Self {
        let (found, seen, attributes, notes) = Default::default();
        Self { session, held, found, seen, attributes, in_stacks: 0, notes }
    }

    /// All that the project has of a kind, by name. Nothing if the cloud lacks that.
    pub(super) async fn list(
        &mut self,
        (type_name, noun): Kind,
        parent: &str,
    ) -> Outcome<Vec<Json>> {
        let rest = rest_of(type_name)?;
        if !self.session.has_service(rest.collection.service).await? {
            return Ok(Vec::new());
        }
        let mut items = match rest.inventory(self.session, parent).await {
            Err(error) if error.is_lasting() => {
                let cause = calor_core::Failure::from(error);
                self.notes.push(format!(
                    "no {noun} is in the template, as none could be listed: {cause}"
                ));
                Vec::new()
            }
            items => items?,
        };
        items.sort_by_cached_key(|it| {
            ["name", "created_at", "id"].map(|key| it[key].str().to_owned())
        });
        let names =
            items.iter().map(|it| (it["id"].str().to_owned(), (noun, it["name"].str().to_owned())));
        self.seen.extend(names);
        Ok(items)
    }

    /// Those of [`Survey::list`] that are no stack's.
    pub(super) async fn list_free(&mut self, kind: Kind, parent: &str) -> Outcome<Vec<Json>> {
        let mut items = self.list(kind, parent).await?;
        items.retain(|item| self.claim(item));
        Ok(items)
    }

    /// Says whether the item is free, and counts it if it is a stack's.
    pub(super) fn claim(&mut self, item: &Json) -> bool {
        let is_stacks = self.is_held(item["id"].str()) || marker::anywhere_in(item).is_some();
        self.in_stacks += usize::from(is_stacks);
        !is_stacks && !item["name"].str().starts_with(STATE)
    }

    pub(super) fn is_held(&self, id: &str) -> bool {
        self.held.contains(id)
    }

    pub(super) fn has(&self, id: &str) -> bool {
        self.found.contains_key(id)
    }

    pub(super) fn label(&self, id: &str) -> &str {
        let seen = || self.seen.get(id).map(|(_, name)| &**name);
        self.found.get(id).map(|it| &*it.found.label).or_else(seen).unwrap_or_default()
    }

    /// Adds an item, with the properties that it tells as `amend` leaves them.
    pub(super) fn add(
        &mut self,
        kind: Kind,
        item: &Json,
        amend: impl FnOnce(Value) -> Value,
    ) -> Outcome<Option<&mut Entry>> {
        let schema = crate::schema(kind.0).ok_or_else(|| unknown(kind.0))?;
        let mut properties = rest_of(kind.0)?.properties_of(schema, item).without("tenant_id");
        // Neutron gives all a description, and Heat has a property for few of them.
        if let Some(words) =
            item["description"].text().filter(|_| properties.get("description").is_none())
            && schema.properties.contains_key("value_specs")
        {
            properties = properties.with("value_specs", Value::map([("description", words)]));
        }
        Ok(self.add_as(kind, item["id"].str(), item["name"].str(), amend(properties)))
    }

    /// Leaves out an optional property that no template can give, and the whole if it needs one.
    pub(super) fn add_as(
        &mut self,
        (type_name, noun): Kind,
        id: &str,
        label: &str,
        mut properties: Value,
    ) -> Option<&mut Entry> {
        let (schema, mut notes) = (crate::schema(type_name)?, Vec::new());
        for problem in schema.check(&properties).problems {
            let optional = match problem.path.first() {
                _ if problem.severity != Severity::Error => continue,
                Some(Step::Key(name)) => {
                    schema.properties.get_key_value(name).filter(|(_, it)| !it.required)
                }
                _ => None,
            };
            let Some((name, _)) = optional else {
                self.notes.push(format!("the {noun} {id} is left out: {}", problem.message));
                return None;
            };
            notes.push(format!("the {noun} {id} lacks its `{name}`: {}", problem.message));
            properties = properties.without(name);
        }
        let (physical_id, label) = (id.to_owned(), label.to_owned());
        let (references, depends_on) = Default::default();
        let found =
            Found { physical_id, type_name, noun, label, properties, references, depends_on };
        let entry = Entry { found, wholes: Vec::new(), after: Vec::new(), notes };
        Some(self.found.entry(id.to_owned()).or_insert(entry))
    }

    /// Makes `id` a part of `whole`, and has it go by that one's label if it has none.
    pub(super) fn join(&mut self, id: &str, whole: &str) {
        let label = self.label(whole).to_owned();
        if let Some(entry) = self.found.get_mut(id) {
            entry.wholes.push(whole.to_owned());
            if entry.found.label.is_empty() {
                entry.found.label = label;
            }
        }
    }
}

/// The properties without these.
pub(super) fn omit(properties: Value, names: &[&str]) -> Value {
    names.iter().fold(properties, |properties, name| properties.without(name))
}

/// The properties without those that have the value which the cloud gives if none is asked for.
pub(super) fn omit_usual(properties: Value, usual: &[(&str, Value)]) -> Value {
    let is_usual = |(name, value): &&(&str, Value)| properties[*name] == *value;
    let names: Vec<_> = usual.iter().filter(is_usual).map(|(name, _)| *name).collect();
    omit(properties, &names)
}

fn rest_of(type_name: &str) -> Outcome<&'static Rest> {
    let definition = definitions().find(|definition| definition.name == type_name);
    definition.and_then(|definition| definition.steps.rest()).ok_or_else(|| unknown(type_name))
}

fn unknown(type_name: &str) -> StepError {
    StepError::new(format!("`{type_name}` cannot be listed"))
}
