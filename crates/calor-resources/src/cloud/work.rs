use std::collections::BTreeMap;

use async_trait::async_trait;
use calor_core::{Diff, Failure, FormerOwner, Job, Match, Observation, Overwrite, StackAction};
use calor_core::{OwnedResource, Whereabouts};
use calor_model::schema::TypeSchema;
use calor_model::{Problem, Value};
use calor_openstack::{Service, Session};
use parking_lot::{Mutex, MutexGuard};
use serde_json::Value as Json;
use uuid::Uuid;

use super::candidates::Candidates;
use super::turns::Turns;
use super::{Cloud, Outcome, marker};
use crate::rest::Rest;
use crate::software::{Callbacks, Guests};

/// What a type does in the cloud. Each method is that of [`calor_core::ResourceType`], except
/// that attributes are taken from the items that they return.
#[async_trait]
pub(crate) trait Steps: Sync {
    fn service(&self) -> Service;

    fn collection(&self) -> Option<calor_openstack::Collection> {
        None
    }

    /// The description that drives these steps, if one does.
    fn rest(&self) -> Option<&Rest> {
        None
    }

    fn borrows_id(&self) -> bool {
        false
    }

    fn overwrites(&self, diff: &Diff, property: &str) -> Overwrite {
        Overwrite::Whole.when(diff.has(property))
    }

    async fn preflight(&self, _session: &Session, _properties: &Value) -> Outcome<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// What would keep its guest from booting, or from calling calor.
    fn guest_problem(&self, _callbacks: &Callbacks, _properties: &Value) -> Option<Problem> {
        None
    }

    async fn prepare(&self, work: &Work<'_>) -> Outcome;

    async fn create(&self, work: &Work<'_>) -> Outcome<String>;

    async fn find(&self, work: &Work<'_>) -> Outcome<Vec<Match>>;

    async fn locate(&self, work: &Work<'_>) -> Outcome<Whereabouts> {
        if let Some(rest) = self.rest() {
            return rest.candidates(work).await.map(Whereabouts::Among);
        }
        let found = self.find(work).await?.pop();
        Ok(found.map_or_else(Whereabouts::nowhere, |it| Whereabouts::At(it.physical_id)))
    }

    async fn owned_resources(&self, _work: &Work<'_>) -> Outcome<Vec<OwnedResource>> {
        Ok(Vec::new())
    }

    async fn finish(&self, work: &Work<'_>) -> Outcome<Json>;

    async fn update(&self, work: &Work<'_>, diff: &Diff) -> Outcome<Json>;

    async fn delete(&self, work: &Work<'_>) -> Outcome;

    async fn release(&self, _work: &Work<'_>, _property: &str) -> Outcome {
        Ok(())
    }

    async fn adopt(&self, _work: &Work<'_>, _former_owner: &dyn FormerOwner) -> Outcome {
        Ok(())
    }

    async fn disown(&self, _work: &Work<'_>) -> Outcome {
        Ok(())
    }

    async fn act(&self, _work: &Work<'_>, _action: StackAction) -> Outcome {
        Ok(())
    }

    async fn restore(&self, _work: &Work<'_>, _snapshot: Uuid) -> Outcome {
        Ok(())
    }

    async fn discard_snapshot(&self, _work: &Work<'_>, _snapshot: Uuid) -> Outcome {
        Ok(())
    }

    /// The item as the cloud holds it, or nothing if it is gone.
    async fn read(&self, work: &Work<'_>) -> Outcome<Option<Json>>;

    /// As `read`, for comparing alone: it may lack what `show` and the costly attributes need.
    async fn glance(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        self.read(work).await
    }

    /// The item for the attribute `show`, if that is not as `read` gives it.
    async fn whole(&self, _work: &Work<'_>) -> Outcome<Option<Json>> {
        Ok(None)
    }

    async fn inspect(&self, work: &Work<'_>, item: &Json) -> Outcome<Observation>;

    async fn identify(&self, work: &Work<'_>) -> Outcome<String> {
        Ok(work.id().to_owned())
    }

    /// The item as it would be had it been made with no marker.
    fn unmarked(&self, item: &Json) -> Json {
        marker::hidden(item)
    }

    /// `item` has no marker in it.
    async fn attribute(&self, _work: &Work<'_>, item: &Json, name: &str) -> Outcome<Value> {
        Ok((&item[name]).into())
    }

    /// Describes the items that bear this stack's tag, if this type is worth a search.
    async fn marked(&self, _session: &Session, _stack_tag: &str) -> Outcome<Vec<String>> {
        Ok(Vec::new())
    }
}

/// All that one step on one resource needs.
#[derive(Clone, Copy)]
pub(crate) struct Work<'a> {
    pub(crate) session: &'a Session,
    pub(crate) job: &'a Job,
    pub(crate) schema: &'a TypeSchema,
    pub(crate) guests: &'a Guests,
    pub(crate) turns: &'a Turns,
    pub(crate) candidates: &'a Candidates,
    replies: &'a Replies,
}

/// The replies to creating requests by physical id, each on its way from `create` to `finish`.
#[derive(Default)]
pub(super) struct Replies(Mutex<BTreeMap<String, Json>>);

impl<'a> Work<'a> {
    pub(super) fn new(cloud: &'a Cloud, schema: &'a TypeSchema, job: &'a Job) -> Outcome<Self> {
        job.record().require_readable_id()?;
        Ok(Self {
            session: cloud.session()?,
            job,
            schema,
            guests: &cloud.guests,
            turns: &cloud.turns,
            candidates: &cloud.candidates,
            replies: &cloud.replies,
        })
    }

    pub(crate) fn properties(&self) -> &'a Value {
        self.job.properties()
    }

    pub(crate) fn id(&self) -> &'a str {
        self.job.physical_id()
    }

    /// Fails if another stack holds this id, in a record whose properties `cover` what is wanted.
    pub(crate) async fn require_unheld(
        &self,
        what: &str,
        id: &str,
        cover: impl Fn(&Value) -> bool + Send,
    ) -> Outcome {
        let holders = self.job.holders_elsewhere(id).await?;
        match holders.iter().find(|(_, record)| cover(&record.properties)) {
            Some((whose, _)) => Err(Failure::held(what, whose).into()),
            None => Ok(()),
        }
    }

    /// Saves `finish` a request. It is lost in a crash, so nothing may rest on it.
    pub(crate) fn keep_reply(&self, id: &str, item: Json) {
        self.replies().insert(id.to_owned(), item);
    }

    pub(crate) fn take_reply(&self) -> Option<Json> {
        self.replies().remove(self.id())
    }

    /// Whether a property that is applied by wiping the resource, and cannot be read back, is
    /// still to be applied. Put [`Work::begin_applying`] and [`Work::end_applying`] around that.
    pub(crate) fn is_unapplied(&self, diff: Option<&Diff>, property: &str) -> bool {
        let noted = self.job.data(property);
        let before = diff.map(|diff| diff.old[property].clone()).unwrap_or_default();
        let applied = if noted.is_null() { before } else { noted };
        diff.is_none_or(|diff| diff.has(property)) && applied != self.properties()[property]
    }

    pub(crate) async fn begin_applying(&self, property: &str) -> Outcome {
        self.job.set_data(property, false);
        Ok(self.job.save().await?)
    }

    pub(crate) fn end_applying(&self, property: &str) {
        self.job.set_data(property, self.properties()[property].clone());
    }

    fn replies(&self) -> MutexGuard<'_, BTreeMap<String, Json>> {
        self.replies.0.lock()
    }
}
