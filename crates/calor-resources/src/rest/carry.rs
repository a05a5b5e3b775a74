//! Neutron replaces a list or a map whole, so what it holds there under keys that no template can
//! give, such as a gateway's QoS policy, is sent back with the update.

use calor_model::schema::Fields;
use calor_openstack::Service;
use serde_json::Value as Json;

use super::{Body, Field, Remote};
use crate::cloud::{Items, Outcome, unknown_fields};

impl Remote<'_> {
    pub(super) async fn carry_unknown_fields(&self, body: &mut Body) -> Outcome {
        if self.rest.collection.service != Service::Network {
            return Ok(());
        }
        let mut item = Json::Null;
        for (property, schema) in &self.schema.properties {
            let field = self.rest.field(property);
            let Some(known) = &schema.items.as_deref().unwrap_or(schema).schema else { continue };
            let Some(wanted) = body.fields.get_mut(field.name).filter(|it| has_entries(it)) else {
                continue;
            };
            if item.is_null() {
                item = self.present().await?;
            }
            let held = &item[field.name];
            let Json::Array(entries) = wanted else {
                carry(&field, known, held, wanted);
                continue;
            };
            let mut spare: Vec<&Json> = held.items().iter().collect();
            for entry in entries {
                if let Some(at) = spare.iter().position(|held| field.compare.matches(entry, held)) {
                    carry(&field, known, spare.remove(at), entry);
                }
            }
        }
        Ok(())
    }
}

/// An empty one takes everything away.
fn has_entries(value: &Json) -> bool {
    !value.items().is_empty() || value.as_object().is_some_and(|map| !map.is_empty())
}

fn carry(field: &Field<'_>, known: &Fields, held: &Json, wanted: &mut Json) {
    let Json::Object(wanted) = wanted else { return };
    for (name, value) in unknown_fields(held, |name| known.contains_key(field.key_of(name))) {
        wanted.entry(name).or_insert(value);
    }
}
