//! Finds an item by the fields that it was given, where a service cannot list by a marker.

use std::collections::BTreeSet;

use calor_core::{Evidence, Match};
use calor_model::Value;
use calor_openstack::Search;
use serde_json::Value as Json;
use uuid::{Builder, Uuid};

use super::{Remote, id_of, same_scalar};
use crate::cloud::{Outcome, Text};

/// The notes of the key as it is sent, and of the ids that bore it before any request went out.
const KEY: &str = "key";
const NAMESAKES: &str = "namesakes";

/// A key that has the marker in it, or a name or id that calor generated, is proof by itself.
#[derive(Clone, Copy)]
pub(crate) struct Key {
    /// `meta/name` is a field of a field.
    pub(super) fields: &'static [&'static str],
    scope: Scope,
}

/// What a key proves if the user chose all of it.
#[derive(Clone, Copy)]
enum Scope {
    Unique,
    Within(fn(&Value) -> Vec<&str>),
    Ambiguous,
}

impl Key {
    /// The service refuses a second item with these fields.
    pub(crate) const fn unique(fields: &'static [&'static str]) -> Option<Self> {
        Some(Self { fields, scope: Scope::Unique })
    }

    /// Others may have these fields too, so they prove something only if `parents`, the ids of
    /// what the item belongs to, are the stack's own.
    pub(crate) const fn within(
        fields: &'static [&'static str],
        parents: fn(&Value) -> Vec<&str>,
    ) -> Option<Self> {
        Some(Self { fields, scope: Scope::Within(parents) })
    }

    pub(super) fn is_unique(self) -> bool {
        matches!(self.scope, Scope::Unique)
    }

    /// Anyone's items may have these fields.
    pub(crate) const fn ambiguous(fields: &'static [&'static str]) -> Option<Self> {
        Some(Self { fields, scope: Scope::Ambiguous })
    }
}

impl Remote<'_> {
    /// An id for a service that lets the client choose. It is not the record's uuid, which stands
    /// for things that exist only in calor.
    pub(crate) fn generated_id(&self) -> String {
        let bits = Uuid::from_u128(!self.job.record().uuid.as_u128());
        Builder::from_random_bytes(bits.into_bytes()).into_uuid().to_string()
    }

    pub(super) async fn note_key(&self, key: Key) -> Outcome {
        let body = Json::from(self.marked_body().await?.fields);
        let fields = key.fields.iter().copied().chain(self.rest.mark.carrier());
        let sent = Value::map(fields.filter_map(|field| {
            Some((field, Value::from(nested(&body, field)?).marked_like(&self.source_of(field))))
        }));
        if !self.is_generated(&sent) {
            // One list that lacks something proves nothing.
            let both = [self.bearers(key, &sent).await?, self.bearers(key, &sent).await?].concat();
            let ids: BTreeSet<String> = both.iter().filter_map(id_of).collect();
            self.job.set_data(NAMESAKES, Value::list(ids));
        }
        self.job.set_data(KEY, sent);
        Ok(())
    }

    pub(super) async fn search_by_key(&self, key: Key) -> Outcome<Vec<Match>> {
        let (sent, namesakes) = (self.job.data(KEY), self.job.data(NAMESAKES));
        if sent.is_null() {
            return Ok(Vec::new());
        }
        let is_earlier = |item: &Json| {
            id_of(item).is_some_and(|id| namesakes.items().iter().any(|it| it.str() == id))
        };
        let (earlier, new): (Vec<_>, Vec<_>) =
            self.bearers(key, &sent).await?.into_iter().partition(is_earlier);
        let is_certain = match key.scope {
            // If a namesake has gone, its owner may have made it again.
            Scope::Unique => earlier.len() == namesakes.items().len(),
            Scope::Within(parents) => self.owns_all(&parents(self.properties())),
            Scope::Ambiguous => false,
        };
        let mut matches = Vec::new();
        for item in &new {
            let evidence = if self.is_generated(&sent) {
                Evidence::Marker
            } else if is_certain && self.is_as_asked(item).await? {
                Evidence::Key
            } else {
                Evidence::Likeness
            };
            matches.extend(id_of(item).map(|id| Match::new(id, evidence)));
        }
        Ok(matches)
    }

    /// The marker and a generated name end in the same random letters.
    fn is_generated(&self, sent: &Value) -> bool {
        let (letters, id) = (self.job.record().short_id(), self.generated_id());
        sent.children().any(|value| value.str().contains(&letters) || value.str() == id)
    }

    fn owns_all(&self, ids: &[&str]) -> bool {
        let is_own = |id: &&str| self.job.peer(id).is_some_and(|peer| !peer.is_external());
        !ids.is_empty() && ids.iter().all(is_own)
    }

    async fn is_as_asked(&self, item: &Json) -> Outcome<bool> {
        let mut differences = self.differences(item);
        self.rest.hooks.differences(self, item, &mut differences).await?;
        Ok(differences.is_empty())
    }

    /// The value of the property that a field of the key comes from.
    fn source_of(&self, path: &str) -> Value {
        let name = path.rsplit('/').next().unwrap_or(path);
        let mut entries = self.properties().entries().iter();
        let source = entries.find(|(property, _)| self.rest.field(property).name == name);
        source.map(|(_, value)| value.clone()).unwrap_or_default()
    }

    /// Services strip the spaces around a name.
    async fn bearers(&self, key: Key, sent: &Value) -> Outcome<Vec<Json>> {
        let can_filter = self.rest.collection.search != Search::All;
        let filters = key.fields.iter().filter(|_| can_filter);
        let filters: Vec<_> =
            filters.filter_map(|field| Some((*field, sent[*field].text()?.trim()))).collect();
        let mut items = self.list(&filters).await?;
        items.retain(|item| {
            sent.entries().iter().all(|(field, value)| {
                let held = nested(item, field).unwrap_or(&Json::Null);
                same_scalar(&value.to_json(), held)
                    || value.text().is_some_and(|text| *held == text.trim())
            })
        });
        Ok(items)
    }
}

fn nested<'a>(item: &'a Json, path: &str) -> Option<&'a Json> {
    path.split('/').try_fold(item, |item, field| item.get(field))
}
