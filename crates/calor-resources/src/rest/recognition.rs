//! Items of which there is no record: finding them, and saying them in a type's terms.

use std::sync::Arc;

use calor_core::Candidate;
use calor_model::Value;
use calor_model::schema::{Fields, PropertySchema, TypeSchema};
use calor_openstack::{Collection, Search, Service, Session, is_foreign};
use serde_json::Value as Json;

use super::{Key, Mark, Remote, Rest, State, id_of, some_of};
use crate::cloud::{Outcome, StepError, Text, Work, marker};

impl Rest {
    /// The items that bear the stack's markers or, if there is no room for one, the project's.
    pub(crate) async fn candidates(&self, work: &Work<'_>) -> Outcome<Arc<[Candidate]>> {
        let (remote, tag) = (Remote::new(self, work), work.job.marker().stack_tag().to_owned());
        let parent = self.parent.map(|property| work.properties()[property].str());
        let Collection { service, path, .. } = self.collection;
        let read = async {
            let mut items = match self.mark {
                Mark::Name | Mark::None => own(work.session, remote.list(&[]).await?).await?,
                mark => mark.of_stack(&remote.home, &self.collection, &tag).await?,
            };
            items.retain(|item| self.is_staying(item) && !self.hooks.is_copy(item, None));
            let candidate = |item: &Json| {
                Some(Candidate {
                    physical_id: id_of(item)?,
                    name: item["name"].str().to_owned(),
                    short_id: marker::short_id(item, &tag),
                    is_unique: self.key.is_some_and(Key::is_unique),
                })
            };
            Ok(items.iter().filter_map(candidate).collect())
        };
        work.candidates.listed(format!("{tag} {service} {path} {parent:?}"), read).await
    }

    /// The id of the project's item of this name. A floating IP goes by its address.
    pub(crate) async fn named(&self, work: &Work<'_>, name: &str) -> Outcome<Option<String>> {
        let name = &match self.collection.service {
            Service::Dns => format!("{}.", name.trim_end_matches('.')),
            _ => name.to_owned(),
        };
        let (field, filter) = match self.collection.search {
            Search::Id if self.collection.path == "floatingips" => {
                ("floating_ip_address", name.parse::<std::net::IpAddr>().ok().map(|_| name.clone()))
            }
            Search::Id => return Ok(None),
            _ => ("name", self.collection.name_filter(name)),
        };
        let filter = filter.as_deref().map(|value| (field, value));
        let mut items = Remote::new(self, work).list(filter.as_slice()).await?;
        if items.iter().any(|item| id_of(item).as_ref() == Some(name)) {
            return Ok(None);
        }
        // Record sets of several types share a name.
        let kind = work.properties()["type"].text();
        let kind = kind.filter(|_| self.collection.service == Service::Dns);
        items.retain(|item| item[field] == **name && kind.is_none_or(|it| item["type"] == it));
        let mut ids: Vec<_> = own(work.session, items).await?.iter().filter_map(id_of).collect();
        if ids.len() > 1 {
            let message = format!("more than one {} is named `{name}`", self.noun());
            return Err(StepError::hinting(
                message,
                &format!("give an id: {}", some_of(ids, ", ")),
            ));
        }
        Ok(ids.pop())
    }

    /// All that the project has, under this parent if the collection has one.
    pub(crate) async fn inventory(&self, session: &Session, parent: &str) -> Outcome<Vec<Json>> {
        let project = session.project_id().await?;
        let can_filter = self.collection.service == Service::Network;
        let filter = can_filter.then_some(("project_id", &*project));
        let mut items = session.under(parent).list(&self.readable(), filter.as_slice()).await?;
        items.retain(|item| self.is_staying(item) && !is_foreign(item, &project));
        Ok(items)
    }

    /// The properties that the item's fields tell, less those that say nothing.
    pub(crate) fn properties_of(&self, schema: &TypeSchema, item: &Json) -> Value {
        let held = |name: &str| {
            let field = self.field(name);
            field.decode(&item[field.name])
        };
        telling(&schema.properties, held)
    }

    fn is_staying(&self, item: &Json) -> bool {
        !self.status.is_some_and(|it| matches!(it.state(item), State::Gone | State::Going))
    }
}

/// An administrator's lists span all projects.
async fn own(session: &Session, mut items: Vec<Json>) -> Outcome<Vec<Json>> {
    let project = session.project_id().await?;
    items.retain(|item| !is_foreign(item, &project));
    Ok(items)
}

/// The values that the schema offers a place for, and that are neither empty nor its defaults.
pub(crate) fn telling(fields: &Fields, held: impl Fn(&str) -> Value) -> Value {
    let offered =
        fields.iter().filter(|(_, schema)| schema.support.is_offered() && !schema.dropped);
    Value::map(offered.filter_map(|(name, schema)| {
        let value = pruned(schema, &held(name));
        let is_empty = value.is_null()
            || value.as_str() == Some("")
            || (value.as_list().is_some() || value.as_map().is_some())
                && value.children().next().is_none();
        (!is_empty && value != schema.default).then(|| (name.clone(), value))
    }))
}

fn pruned(schema: &PropertySchema, value: &Value) -> Value {
    match (&schema.schema, &schema.items) {
        (Some(fields), _) if value.as_map().is_some() => {
            telling(fields, |name| value[name].clone())
        }
        (_, Some(items)) => value.map_children(|item| pruned(items, item)),
        _ => value.clone(),
    }
}
