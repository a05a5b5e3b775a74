//! Puts the marker on an item, and finds the item by it.

use calor_core::{Evidence, Marker, Match};
use calor_model::Value;
use calor_openstack::http::Method;
use calor_openstack::{Collection, Peers, Search, Service, Session};
use serde_json::{Value as Json, json};

use super::{Remote, id_of, same_scalar};
use crate::cloud::marker::{self, MARKER_KEY, STACK_KEY, SUFFIX_LENGTH};
use crate::cloud::{Items, Outcome, Text};

/// The note of the description that the creating request carries, if the user's words are in it.
const DESCRIPTION: &str = "description";
/// The notes of the natural key, and of the ids that bore it before any request went out.
const KEY: &str = "key";
const NAMESAKES: &str = "namesakes";

/// Where the marker rides.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// At the end of a description of at most this many characters.
    Description(usize),
    Tags,
    Metadata,
    /// Nowhere. The item is known by these fields, from those that had them before it.
    /// `meta/name` is a field of a field.
    Key(&'static [&'static str]),
}

impl Mark {
    pub(super) fn carrier(self) -> Option<&'static str> {
        match self {
            Mark::Description(_) => Some("description"),
            Mark::Tags => Some("tags"),
            Mark::Metadata => Some("metadata"),
            Mark::Key(_) => None,
        }
    }

    /// The carrier's value with the marker in it.
    pub(super) fn stamp(self, value: &Json, marker: &Marker) -> Json {
        let (stack_tag, whole) = (marker.stack_tag(), marker.to_string());
        match self {
            Mark::Description(limit) => marker::describe(value.str(), marker, limit).into(),
            Mark::Tags => {
                value.items().iter().cloned().chain([stack_tag.into(), whole.into()]).collect()
            }
            Mark::Metadata => {
                let mut metadata = value.as_object().cloned().unwrap_or_default();
                metadata.insert(STACK_KEY.into(), stack_tag.into());
                metadata.insert(MARKER_KEY.into(), whole.into());
                metadata.into()
            }
            Mark::Key(_) => value.clone(),
        }
    }

    /// Whether the user's words leave no room for the marker. It then rides only in the creating
    /// request, and gives way to them once the id is recorded.
    pub(super) fn is_crowded_out(self, words: &str) -> bool {
        matches!(self, Mark::Description(limit) if words.chars().count() + SUFFIX_LENGTH > limit)
    }

    pub(super) fn peers(self, service: Service, marker: &Marker) -> Peers {
        let stack_tag = marker.stack_tag().to_owned();
        match self {
            Mark::Tags if service == Service::Image => Peers::None,
            Mark::Tags => Peers::Tag(stack_tag),
            Mark::Metadata => Peers::Metadata(STACK_KEY.to_owned(), stack_tag),
            _ if service == Service::Network => Peers::Ids,
            _ => Peers::None,
        }
    }

    pub(super) async fn of_stack(
        self,
        session: &Session,
        collection: &Collection,
        stack_tag: &str,
    ) -> Outcome<Vec<Json>> {
        let mut items = match self {
            Mark::Description(_) if collection.service == Service::Network => {
                let request = session.request_in(Method::GET, collection, &[]);
                let request = request.query("project_id", session.project_id().await?);
                let fields = ["id", "name", "description"].iter();
                let request = fields.fold(request, |request, field| request.query("fields", field));
                request.list(collection.plural).await?
            }
            Mark::Description(_) | Mark::Key(_) => session.list(collection, &[]).await?,
            Mark::Tags => session.list(collection, &[(tag_filter(collection), stack_tag)]).await?,
            Mark::Metadata => {
                let filter = json!({STACK_KEY: stack_tag}).to_string();
                session.list(collection, &[("metadata", &filter)]).await?
            }
        };
        items.retain(|item| self.bears(item, |marker| marker.starts_with(stack_tag)));
        Ok(items)
    }

    /// Services drop filters that they do not know, so each result is checked with this.
    fn bears(self, item: &Json, is_wanted: impl Fn(&str) -> bool) -> bool {
        match self {
            Mark::Description(_) => {
                marker::split(item["description"].str()).1.is_some_and(is_wanted)
            }
            Mark::Tags => item["tags"].items().iter().any(|tag| is_wanted(tag.str())),
            Mark::Metadata => is_wanted(item["metadata"][MARKER_KEY].str()),
            Mark::Key(_) => false,
        }
    }
}

impl Remote<'_> {
    /// Notes what a search will need and the properties may no longer tell by then.
    pub(super) async fn prepare_search(&self) -> Outcome {
        match self.rest.mark {
            Mark::Description(limit) if self.description().text().is_some() => {
                let words = self.description();
                let sent = marker::describe(words.str(), &self.job.marker(), limit);
                self.job.set_data(DESCRIPTION, Value::from(sent).marked_like(words));
            }
            Mark::Key(fields) => {
                let body = Json::from(self.creating_body().await?.fields);
                let key = Value::map(
                    fields
                        .iter()
                        .filter_map(|field| Some((*field, Value::from(nested(&body, field)?)))),
                );
                self.job.set_data(NAMESAKES, Value::list(self.bearers(&key).await?));
                self.job.set_data(KEY, key);
            }
            _ => {}
        }
        Ok(())
    }

    pub(super) async fn search(&self) -> Outcome<Vec<Match>> {
        let (mark, marker) = (self.rest.mark, self.job.marker());
        let whole = marker.to_string();
        let (name, value) = match mark {
            Mark::Key(_) => return self.search_by_key().await,
            Mark::Description(limit) => {
                let noted = self.job.data(DESCRIPTION).text().map(str::to_owned);
                ("description", noted.unwrap_or_else(|| marker::describe("", &marker, limit)))
            }
            Mark::Tags => (tag_filter(&self.rest.collection), whole.clone()),
            Mark::Metadata => ("metadata", json!({MARKER_KEY: whole}).to_string()),
        };
        let items = self.list(&[(name, &value)]).await?;
        let ours = items.iter().filter(|item| mark.bears(item, |marker| marker == whole));
        Ok(ours.filter_map(id_of).map(|id| Match::new(id, Evidence::Marker)).collect())
    }

    /// Takes the marker off, and leaves the rest of its carrier as it is now.
    pub(super) async fn unmark(&self) -> Outcome {
        let Some(carrier) = self.rest.mark.carrier() else { return Ok(()) };
        let mut properties = self.schema.properties.values();
        if !self.schema.any_property && !properties.any(|property| property.update_allowed) {
            return Ok(());
        }
        let Some(item) = self.read().await? else { return Ok(()) };
        let plain = marker::hidden(&item)[carrier].clone();
        if plain == item[carrier] {
            Ok(())
        } else if self.rest.field(carrier).has_own_path() {
            self.put_own(carrier, plain).await
        } else {
            self.put(json!({carrier: plain})).await.map(drop)
        }
    }

    /// The user's own description.
    pub(super) fn description(&self) -> &Value {
        let properties = self.properties();
        properties["value_specs"].get("description").unwrap_or(&properties["description"])
    }

    async fn search_by_key(&self) -> Outcome<Vec<Match>> {
        let (key, namesakes) = (self.job.data(KEY), self.job.data(NAMESAKES));
        if key.is_null() {
            return Ok(Vec::new());
        }
        let mut ids = self.bearers(&key).await?;
        ids.retain(|id| !namesakes.items().iter().any(|namesake| namesake.str() == id));
        // A generated name ends in the same random letters as the marker.
        let generated = self.job.record().short_id();
        let is_marked = key.children().any(|value| value.str().ends_with(&generated));
        let evidence = if is_marked { Evidence::Marker } else { Evidence::Likeness };
        Ok(ids.into_iter().map(|id| Match::new(id, evidence)).collect())
    }

    async fn bearers(&self, key: &Value) -> Outcome<Vec<String>> {
        let can_filter = self.rest.collection.search != Search::All;
        let filters = key.entries().iter().filter(|_| can_filter);
        let filters: Vec<_> =
            filters.filter_map(|(name, it)| Some((&**name, it.text()?))).collect();
        let items = self.list(&filters).await?;
        let bears = |item: &&Json| {
            key.entries().iter().all(|(name, value)| {
                same_scalar(&value.to_json(), nested(item, name).unwrap_or(&Json::Null))
            })
        };
        Ok(items.iter().filter(bears).filter_map(id_of).collect())
    }
}

fn nested<'a>(item: &'a Json, path: &str) -> Option<&'a Json> {
    path.split('/').try_fold(item, |item, field| item.get(field))
}

fn tag_filter(collection: &Collection) -> &'static str {
    if collection.service == Service::Image { "tag" } else { "tags" }
}
