//! The steps of any REST resource, driven by a description of it.
//!
//! A [`Rest`] names the collection, where the marker rides and how the status reads. Each property
//! is sent as the field of the same name unless a [`Field`] says otherwise, `value_specs` are laid
//! over them, and each attribute is the field of its name. [`Members`] are kept by calls of their
//! own. [`Hooks`] do what none of that can express.

mod body;
mod build;
mod carry;
mod cascade;
mod compare;
mod field;
mod hooks;
mod key;
mod mark;
mod queued;
mod recognition;
mod remote;
mod status;

use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Diff, FormerOwner, Match, Observation, Overwrite, OwnedResource, StackAction};
use calor_model::{Problem, Value};
use calor_openstack::{Collection, Microversion, Service, Session};
use serde_json::Value as Json;
use uuid::Uuid;

use crate::cloud::{Members, Outcome, Steps, Text, Work, marker};
use crate::software::Callbacks;
pub(crate) use body::Body;
pub(crate) use cascade::{Cascade, Children, Unowned, Via};
pub(crate) use compare::{Compare, same_scalar};
pub(crate) use field::{Field, Route};
pub(crate) use hooks::{Hooks, describe_all};
pub(crate) use key::Key;
pub(crate) use mark::Mark;
pub(crate) use recognition::telling;
pub(crate) use remote::Remote;
pub(crate) use status::{State, Status};

const MOST_NAMED: usize = 5;

/// Start from [`Rest::new`] and give what differs.
pub(crate) struct Rest {
    pub(crate) collection: Collection,
    /// The newest microversion to read an item at, where later ones leave out what is needed.
    /// Other requests, and the attribute `show`, are not held to it.
    pub(crate) read_at: Option<Microversion>,
    /// All the fields that properties and free attributes need, where the rest make a list slow.
    pub(crate) glanced: &'static [&'static str],
    /// The property that holds the id for the `{}` in the collection's path.
    pub(crate) parent: Option<&'static str>,
    pub(crate) fields: &'static [Field<'static>],
    /// Properties that are kept by calls of their own. None is sent unless `fields` lists it.
    pub(crate) members: &'static [&'static Members],
    /// Attributes that are fields of another name.
    pub(crate) shown_as: &'static [(&'static str, &'static str)],
    pub(crate) mark: Mark,
    /// What to search by, where the service cannot list by the marker or the item carries none.
    pub(crate) key: Option<Key>,
    /// The service shows null, and not an empty text, for a description that was never given.
    pub(crate) has_null_description: bool,
    /// The service changes no item, so a marker stays.
    pub(crate) is_immutable: bool,
    /// What the service deletes along with an item.
    pub(crate) cascade: Option<Cascade>,
    /// The filters without which a list leaves some items out.
    pub(crate) listing: &'static [(&'static str, &'static str)],
    /// A search for a lost stack lists this collection. Keep it to types that stand on their own.
    pub(crate) identifies_stack: bool,
    /// The longest name to generate for a resource that is given none, or to put a marker in.
    pub(crate) name_limit: usize,
    /// How long to repeat a create that meets a conflict, where conflicts can pass.
    pub(crate) conflicts_pass: Duration,
    /// How long the service may take to show a create or a delete that it has accepted.
    pub(crate) lag: Duration,
    /// Without one, each change is complete when its request returns.
    pub(crate) status: Option<Status>,
    pub(crate) hooks: &'static dyn Hooks,
}

impl Rest {
    pub(crate) const fn new(collection: Collection, mark: Mark) -> Self {
        Self {
            collection,
            read_at: None,
            glanced: &[],
            parent: None,
            fields: &[],
            members: &[],
            shown_as: &[],
            mark,
            key: None,
            has_null_description: false,
            is_immutable: false,
            cascade: None,
            listing: &[],
            identifies_stack: false,
            name_limit: 255,
            conflicts_pass: Duration::ZERO,
            lag: Duration::ZERO,
            status: None,
            hooks: &hooks::Plain,
        }
    }

    /// For an item with no room for a marker.
    pub(crate) const fn keyed(collection: Collection, key: Option<Key>) -> Self {
        Self { key, ..Self::new(collection, Mark::None) }
    }

    pub(crate) fn field<'a>(&self, property: &'a str) -> Field<'a> {
        let listed = self.fields.iter().find(|field| field.property == property);
        listed.copied().unwrap_or(match self.members_in(property) {
            Some(_) => Field::apart(property),
            None => Field::new(property),
        })
    }

    fn members_in(&self, property: &str) -> Option<&'static Members> {
        self.members.iter().copied().find(|members| members.property == property)
    }

    /// The collection, for the calls that give items.
    fn readable(&self) -> Collection {
        self.read_at.map_or(self.collection, |newest| self.collection.at(newest))
    }

    fn noun(&self) -> String {
        noun_of(&self.collection)
    }
}

#[async_trait]
impl Steps for Rest {
    fn service(&self) -> Service {
        self.collection.service
    }

    fn overwrites(&self, diff: &Diff, property: &str) -> Overwrite {
        let reach = self.members_in(property).map_or(Overwrite::Whole, |_| Overwrite::OwnEntries);
        reach.when(diff.has(property))
    }

    fn collection(&self) -> Option<Collection> {
        Some(self.collection)
    }

    fn rest(&self) -> Option<&Rest> {
        Some(self)
    }

    async fn owned_resources(&self, work: &Work<'_>) -> Outcome<Vec<OwnedResource>> {
        self.hooks.owned_resources(&Remote::new(self, work)).await
    }

    async fn preflight(&self, session: &Session, properties: &Value) -> Outcome<Vec<Problem>> {
        self.hooks.preflight(session, properties).await
    }

    fn guest_problem(&self, callbacks: &Callbacks, properties: &Value) -> Option<Problem> {
        self.hooks.guest_problem(callbacks, properties)
    }

    async fn prepare(&self, work: &Work<'_>) -> Outcome {
        let remote = Remote::new(self, work);
        self.hooks.prepare(&remote).await?;
        remote.prepare_search().await
    }

    async fn create(&self, work: &Work<'_>) -> Outcome<String> {
        Remote::new(self, work).create().await
    }

    async fn find(&self, work: &Work<'_>) -> Outcome<Vec<Match>> {
        Remote::new(self, work).search().await
    }

    async fn finish(&self, work: &Work<'_>) -> Outcome<Json> {
        Remote::new(self, work).finish().await
    }

    async fn update(&self, work: &Work<'_>, diff: &Diff) -> Outcome<Json> {
        Remote::new(self, work).update(diff).await
    }

    async fn delete(&self, work: &Work<'_>) -> Outcome {
        let remote = Remote::new(self, work);
        if let Some(cascade) = &self.cascade
            && let Some(item) = remote.read().await?
            && !matches!(remote.state(&item), State::Going)
        {
            cascade.permit(work, &self.noun(), &item).await?;
        }
        self.hooks.delete(&remote).await
    }

    async fn release(&self, work: &Work<'_>, property: &str) -> Outcome {
        self.hooks.release(&Remote::new(self, work), property).await
    }

    async fn act(&self, work: &Work<'_>, action: StackAction) -> Outcome {
        self.hooks.act(&Remote::new(self, work), action).await
    }

    async fn restore(&self, work: &Work<'_>, snapshot: Uuid) -> Outcome {
        self.hooks.restore(&Remote::new(self, work), snapshot).await
    }

    async fn discard_snapshot(&self, work: &Work<'_>, snapshot: Uuid) -> Outcome {
        self.hooks.discard_snapshot(&Remote::new(self, work), snapshot).await
    }

    async fn adopt(&self, work: &Work<'_>, former_owner: &dyn FormerOwner) -> Outcome {
        self.hooks.adopt(&Remote::new(self, work), former_owner).await
    }

    async fn disown(&self, work: &Work<'_>) -> Outcome {
        Remote::new(self, work).unmark().await
    }

    async fn read(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        Remote::new(self, work).read().await
    }

    async fn glance(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        // `value_specs` can name any field.
        let is_plain = work.properties()[body::VALUE_SPECS].entries().is_empty();
        let fields = if is_plain { self.glanced } else { &[] };
        Remote::new(self, work).read_in(&Collection { fields, ..self.readable() }).await
    }

    async fn whole(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        match self.read_at {
            Some(_) => Remote::new(self, work).read_in(&self.collection).await,
            None => Ok(None),
        }
    }

    async fn inspect(&self, work: &Work<'_>, item: &Json) -> Outcome<Observation> {
        let remote = Remote::new(self, work);
        let mut differences = remote.differences(item);
        for members in self.members {
            members.differences(work, work.id(), &mut differences).await?;
        }
        self.hooks.differences(&remote, item, &mut differences).await?;
        Ok(Observation::Present { health: remote.health(item), differences })
    }

    async fn identify(&self, work: &Work<'_>) -> Outcome<String> {
        let remote = Remote::new(self, work);
        let item = remote.present().await?;
        self.hooks.require_separate(&remote, &item).await?;
        Ok(id_of(&item).unwrap_or_else(|| work.id().to_owned()))
    }

    fn unmarked(&self, item: &Json) -> Json {
        let mut plain = marker::hidden(item);
        let is_bare = matches!(marker::split(item["description"].str()), ("", Some(_)));
        if is_bare && self.has_null_description {
            plain["description"].take();
        }
        plain
    }

    async fn attribute(&self, work: &Work<'_>, item: &Json, name: &str) -> Outcome<Value> {
        let special = self.hooks.attribute(&Remote::new(self, work), item, name).await?;
        if let Some(special) = special {
            return Ok(special);
        }
        if let Some(members) = self.members_in(name) {
            return Ok((&members.held(work.session, work.id()).await?.unwrap_or_default()).into());
        }
        let renamed = self.shown_as.iter().find(|(attribute, _)| *attribute == name);
        Ok((&item[renamed.map_or(name, |(_, field)| field)]).into())
    }

    async fn marked(&self, session: &Session, stack_tag: &str) -> Outcome<Vec<String>> {
        if !self.identifies_stack {
            return Ok(Vec::new());
        }
        let mut items = self.mark.of_stack(session, &self.collection, stack_tag).await?;
        // Nova goes on listing a deleted server while it tidies up after it.
        items.retain(|item| !self.status.is_some_and(|it| matches!(it.state(item), State::Gone)));
        items.retain(|item| !self.hooks.is_copy(item, None));
        Ok(describe_all(&self.noun(), &items))
    }
}

/// What one item is called in messages.
fn noun_of(collection: &Collection) -> String {
    collection.singular.replace('_', " ").replace("floatingip", "floating IP")
}

/// The first few, for a message.
fn some_of(mut names: Vec<String>, separator: &str) -> String {
    let unnamed = names.split_off(names.len().min(MOST_NAMED)).len();
    names.extend((unnamed > 0).then(|| format!("and {unnamed} more")));
    names.join(separator)
}

/// Nova numbers its aggregates.
fn id_of(item: &Json) -> Option<String> {
    match &item["id"] {
        Json::String(id) if !id.is_empty() => Some(id.clone()),
        Json::Number(id) => Some(id.to_string()),
        _ => None,
    }
}
