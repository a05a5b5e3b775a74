//! Puts the marker on an item, and finds the item by it.

use calor_core::{Evidence, Failure, FailureKind, Marker, Match};
use calor_model::Value;
use calor_openstack::{Collection, Peers, Service, Session, is_foreign};
use serde_json::{Value as Json, json};

use super::{Body, Remote, State, id_of};
use crate::cloud::marker::{self, MARKER_KEY, STACK_KEY, SUFFIX_LENGTH};
use crate::cloud::{Items, Outcome, StepError, Text};

/// The note of the description that the creating request carries, if the user's words are in it.
const DESCRIPTION: &str = "description";

/// Where the marker rides.
#[derive(Clone, Copy)]
pub(crate) enum Mark {
    /// At the end of a description of at most this many characters.
    Description(usize),
    Tags,
    Metadata,
    /// As `Metadata`, in a field `labels` that the service cannot list by.
    Labels,
    /// At the end of the name, until the id is recorded and the item is renamed.
    Name,
    /// Nowhere, unless a hook finds it a place. The item is known by its [`super::Key`].
    None,
}

impl Mark {
    pub(super) fn carrier(self) -> Option<&'static str> {
        match self {
            Mark::Description(_) => Some("description"),
            Mark::Tags => Some("tags"),
            Mark::Metadata => Some("metadata"),
            Mark::Labels => Some("labels"),
            Mark::Name => Some("name"),
            Mark::None => None,
        }
    }

    /// The carrier's value with the marker in it.
    fn stamp(self, value: &Json, marker: &Marker, name_limit: usize) -> Json {
        let (stack_tag, whole) = (marker.stack_tag(), marker.to_string());
        match self {
            Mark::Description(limit) => marker::describe(value.str(), marker, limit).into(),
            Mark::Tags => {
                value.items().iter().cloned().chain([stack_tag.into(), whole.into()]).collect()
            }
            Mark::Metadata | Mark::Labels => {
                let mut metadata = value.as_object().cloned().unwrap_or_default();
                metadata.insert(STACK_KEY.into(), stack_tag.into());
                metadata.insert(MARKER_KEY.into(), whole.into());
                metadata.into()
            }
            Mark::Name => marker::describe(value.str(), marker, name_limit).into(),
            Mark::None => value.clone(),
        }
    }

    /// Whether the user's words leave no room for the marker. It then rides only in the creating
    /// request, and gives way to them once the id is recorded.
    pub(super) fn is_crowded_out(self, words: &str) -> bool {
        match self {
            Mark::Description(limit) => words.chars().count() + SUFFIX_LENGTH > limit,
            Mark::Name => true,
            Mark::Tags | Mark::Metadata | Mark::Labels | Mark::None => false,
        }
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
                let brief = Collection { fields: &["id", "name", "description"], ..*collection };
                session.list(&brief, &[("project_id", &session.project_id().await?)]).await?
            }
            Mark::Description(_) | Mark::Labels => session.list(collection, &[]).await?,
            Mark::Name | Mark::None => Vec::new(),
            Mark::Tags => session.list(collection, &[(tag_filter(collection), stack_tag)]).await?,
            Mark::Metadata => {
                let filter = json!({STACK_KEY: stack_tag}).to_string();
                session.list(collection, &[("metadata", &filter)]).await?
            }
        };
        items.retain(|item| self.bears(item, |marker| marker.starts_with(stack_tag)));
        // An administrator's lists span all projects, and each may have a stack of this name.
        let project = session.project_id().await?;
        items.retain(|item| !is_foreign(item, &project));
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
            Mark::Labels => is_wanted(item["labels"][MARKER_KEY].str()),
            Mark::Name | Mark::None => false,
        }
    }
}

impl Remote<'_> {
    /// Notes what a search will need and the properties may no longer tell by then.
    pub(super) async fn prepare_search(&self) -> Outcome {
        if let Some(key) = self.rest.key {
            return self.note_key(key).await;
        }
        let words = self.description();
        if let (Mark::Description(limit), Some(text)) = (self.rest.mark, words.text()) {
            let sent = marker::describe(text, &self.job.marker(), limit);
            self.job.set_data(DESCRIPTION, Value::from(sent).marked_like(words));
        }
        Ok(())
    }

    pub(super) async fn search(&self) -> Outcome<Vec<Match>> {
        if let Some(key) = self.rest.key {
            return self.search_by_key(key).await;
        }
        let (mark, marker) = (self.rest.mark, self.job.marker());
        let whole = marker.to_string();
        let filter = match mark {
            Mark::Name | Mark::None => return Ok(Vec::new()),
            Mark::Description(limit) => {
                let noted = self.job.data(DESCRIPTION).text().map(str::to_owned);
                Some(("description", noted.unwrap_or_else(|| marker::describe("", &marker, limit))))
            }
            Mark::Tags => Some((tag_filter(&self.rest.collection), whole.clone())),
            Mark::Metadata => Some(("metadata", json!({MARKER_KEY: whole}).to_string())),
            Mark::Labels => None,
        };
        let filter = filter.as_ref().map(|(name, value)| (*name, value.as_str()));
        let items = self.list(filter.as_slice()).await?;
        let matched = |item: &Json| {
            let is_copy = self.rest.hooks.is_copy(item, Some(self.properties()));
            let evidence = if is_copy { Evidence::Likeness } else { Evidence::Marker };
            Some(Match::new(id_of(item)?, evidence))
        };
        let ours = items.iter().filter(|item| mark.bears(item, |marker| marker == whole));
        Ok(ours.filter_map(matched).collect())
    }

    /// The creating request, with the marker in it.
    pub(super) async fn marked_body(&self) -> Outcome<Body> {
        let mut body = self.creating_body().await?;
        if let Some(carrier) = self.rest.mark.carrier() {
            let plain = body.fields.get(carrier).unwrap_or(&Json::Null);
            body.set(carrier, self.stamped(plain));
        }
        Ok(body)
    }

    pub(super) fn stamped(&self, value: &Json) -> Json {
        self.rest.mark.stamp(value, &self.job.marker(), self.rest.name_limit)
    }

    /// Gives a new item the user's words, where the marker has taken their place.
    pub(super) async fn restore_words(&self, item: Json) -> Outcome<Json> {
        let words = match self.rest.mark {
            Mark::Name => Json::from(self.creating_body().await?.fields.remove("name")),
            mark if mark.is_crowded_out(self.description().str()) => self.description().to_json(),
            _ => return Ok(item),
        };
        self.job.save().await?;
        self.settled(item).await?;
        self.put(json!({self.rest.mark.carrier().unwrap_or_default(): words})).await
    }

    /// Takes the marker off, and leaves the rest of its carrier as it is now.
    pub(super) async fn unmark(&self) -> Outcome {
        if self.rest.mark.carrier().is_none() && !self.rest.is_immutable {
            return Ok(());
        }
        let Some(item) = self.read().await? else { return Ok(()) };
        let Some((carrier, plain)) = self.without_marker(&item) else { return Ok(()) };
        if self.rest.is_immutable {
            return Err(immutable(format!("the {} cannot be edited", self.rest.noun())));
        }
        let sent = if self.rest.field(carrier).has_own_path() {
            self.put_own(carrier, plain).await
        } else {
            self.put(json!({carrier: plain})).await.map(drop)
        };
        if let (Err(StepError::Cloud(error)), State::Failed { why, .. }) =
            (&sent, self.state(&item))
            && error.is_refusal()
        {
            return Err(immutable(format!("{}: {error}", self.is(&why))));
        }
        match sent {
            Err(StepError::Cloud(error)) if error.is_refusal() && error.will_recur() => {
                return Err(immutable(error.to_string()));
            }
            sent => sent?,
        }
        // A service may accept a change and drop it, or show it only later.
        let mut item = self.present().await?;
        if self.without_marker(&item).is_some() {
            item = self.at_rest(item).await?;
        }
        match self.without_marker(&item) {
            Some(_) => Err(immutable(format!("the cloud ignored the change to `{carrier}`"))),
            None => Ok(()),
        }
    }

    /// The field that has a marker in it, if one has, and its value without that.
    fn without_marker(&self, item: &Json) -> Option<(&'static str, Json)> {
        let plain = marker::hidden(item);
        let key = self.rest.key.map(|key| key.fields).unwrap_or_default();
        let mut fields = self.rest.mark.carrier().into_iter().chain(key.iter().copied());
        fields.find(|field| plain[field] != item[field]).map(|field| (field, plain[field].clone()))
    }

    /// The user's own description.
    fn description(&self) -> &Value {
        let properties = self.properties();
        properties["value_specs"].get("description").unwrap_or(&properties["description"])
    }
}

fn immutable(message: String) -> StepError {
    Failure::of_kind(FailureKind::Immutable, message).into()
}

fn tag_filter(collection: &Collection) -> &'static str {
    if collection.service == Service::Image { "tag" } else { "tags" }
}
