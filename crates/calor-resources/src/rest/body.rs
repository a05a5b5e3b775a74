//! From properties to request bodies, and from items back to drift.

use calor_core::Diff;
use calor_model::{Map, Value};
use calor_openstack::{Microversion, Service};
use serde_json::Value as Json;

use super::{Field, Remote, Route};
use crate::cloud::{Outcome, marker};

pub(super) const VALUE_SPECS: &str = "value_specs";

type Fields = serde_json::Map<String, Json>;

/// A creating or updating request.
#[derive(Default)]
pub(crate) struct Body {
    pub(crate) fields: Fields,
    /// What stands next to the envelope of a creating request.
    pub(super) beside: Fields,
    /// That of a creating request, if not the collection's.
    pub(crate) microversion: Option<Microversion>,
    /// It must not be part of a bulk call.
    pub(crate) alone: bool,
}

impl Body {
    pub(crate) fn set(&mut self, field: &str, value: impl Into<Json>) {
        self.fields.insert(field.to_owned(), value.into());
    }
}

impl<'a> Remote<'a> {
    pub(super) async fn creating_body(&self) -> Outcome<Body> {
        let mut body = Body::default();
        if self.schema.properties.contains_key("name") {
            body.set(self.rest.field("name").name, self.name_by_default());
        }
        for (field, value) in self.wanted() {
            match field.route {
                Route::Body | Route::Create | Route::Own => body.set(field.name, value),
                Route::Beside => drop(body.beside.insert(field.name.to_owned(), value)),
                Route::OwnOnly | Route::None => {}
            }
        }
        self.rest.hooks.shape(self, None, &mut body).await?;
        Ok(body)
    }

    pub(super) async fn updating_body(&self, diff: &Diff) -> Outcome<Body> {
        let wanted = self.wanted();
        let wanted_as = |name: &str| wanted.iter().find(|(field, _)| field.name == name);
        let mut body = Body::default();
        for property in diff.changed.iter().filter(|property| &***property != VALUE_SPECS) {
            let field = self.rest.field(property);
            match wanted_as(field.name) {
                _ if field.route != Route::Body => {}
                Some((_, value)) => body.set(field.name, value.clone()),
                None if field.property == "name" => body.set(field.name, self.name_by_default()),
                None => body.set(field.name, field.cleared_value(self.schema)),
            }
        }
        if diff.has(VALUE_SPECS) {
            // Some of them can be given only at creation, so only what differs is sent.
            let (item, old) = (marker::hidden(&self.present().await?), &diff.old[VALUE_SPECS]);
            for (field, value) in &wanted {
                let is_due = if field.property == VALUE_SPECS {
                    old[field.name].to_json() != *value || !is_held(field, value, &item)
                } else {
                    old.get(field.name).is_some() && field.route == Route::Body
                };
                if is_due {
                    body.set(field.name, value.clone());
                }
            }
            if old.get("description").is_some() && wanted_as("description").is_none() {
                body.set("description", "");
            }
        }
        self.carry_unknown_fields(&mut body).await?;
        self.rest.hooks.shape(self, Some(diff), &mut body).await?;
        Ok(body)
    }

    /// A property that is unset is the cloud's to choose, and never drifts.
    pub(super) fn differences(&self, item: &Json) -> Map {
        let item = marker::hidden(item);
        let mut differences = Map::new();
        for (field, value) in self.wanted() {
            if is_held(&field, &value, &item) {
                continue;
            }
            let (given, held) = (&self.properties()[field.property], &item[field.name]);
            let held: Value = if field.property == VALUE_SPECS {
                differences.get(VALUE_SPECS).unwrap_or(given).with(field.name, held)
            } else {
                field.as_given(given, &value, held)
            };
            differences.insert(field.property.into(), held.marked_like(given));
        }
        differences
    }

    pub(crate) fn generated_name(&self) -> String {
        self.job.physical_name(self.rest.name_limit)
    }

    /// As in Heat, only Neutron's items can be given an empty name.
    fn name_by_default(&self) -> String {
        let is_nameless = self.rest.collection.service == Service::Network
            && self.properties()["name"].as_str() == Some("");
        if is_nameless { String::new() } else { self.generated_name() }
    }

    /// The fields that the properties set, with `value_specs` laid over them.
    fn wanted(&self) -> Vec<(Field<'a>, Json)> {
        let specs = &self.properties()[VALUE_SPECS];
        let mut wanted = Vec::new();
        for (property, value) in self.properties().entries() {
            let field = self.rest.field(property);
            let is_sent = &**property != VALUE_SPECS && field.route != Route::None;
            if is_sent && specs.get(field.name).is_none() {
                wanted.extend(field.encode(value).map(|json| (field, json)));
            }
        }
        for (name, value) in specs.entries() {
            let compare = self.rest.field(name).compare;
            wanted.push((Field::new(VALUE_SPECS).to(name).compared(compare), value.to_json()));
        }
        wanted
    }
}

/// A field that the cloud does not show is taken to hold.
fn is_held(field: &Field<'_>, wanted: &Json, item: &Json) -> bool {
    item.get(field.name).is_none_or(|held| field.compare.matches(wanted, held))
}
