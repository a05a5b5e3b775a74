use std::ops::Deref;
use std::time::Duration;

use calor_core::{Diff, Failure, FailureKind, Health};
use calor_openstack::http::Method;
use calor_openstack::{
    Collection, Error, ErrorKind, Peers, Request, Service, Session, Watch, report_delay,
};
use serde_json::{Value as Json, json};

use super::status::Fault;
use super::{Rest, State, id_of, some_of};
use crate::cloud::{
    Outcome, RetryBudget, StepError, Text, Work, despite_conflicts, despite_conflicts_for, marker,
};

/// How long something that is in use gets to fall free. Ports can outlive their owner for a while.
const IN_USE: Duration = Duration::from_secs(60);
/// How long a new item may be missing from a cloud whose database lags.
const REPLICATION_LAG: Duration = Duration::from_secs(5);
/// The note that a creating request has gone unanswered.
const UNANSWERED: &str = "unanswered";

/// One resource's item in the cloud.
pub(crate) struct Remote<'a> {
    pub(super) rest: &'a Rest,
    work: Work<'a>,
    /// The session, under the item's parent if it has one.
    pub(super) home: Session,
}

impl<'a> Deref for Remote<'a> {
    type Target = Work<'a>;

    fn deref(&self) -> &Work<'a> {
        &self.work
    }
}

/// What hooks build on.
impl Remote<'_> {
    /// The item, or nothing if it is gone. Concurrent readers share a list call.
    pub(crate) async fn read(&self) -> Outcome<Option<Json>> {
        self.read_in(&self.rest.readable()).await
    }

    pub(super) async fn read_in(&self, collection: &Collection) -> Outcome<Option<Json>> {
        let item = self.home.read(collection, self.id(), self.peers()).await?;
        Ok(item.filter(|item| !matches!(self.state(item), State::Gone)))
    }

    /// The item, which must be there.
    pub(crate) async fn present(&self) -> Outcome<Json> {
        let is_new = !self.job.record().is_ready();
        let lag = REPLICATION_LAG.max(self.rest.lag);
        let mut retry_budget = RetryBudget::new(if is_new { lag } else { Duration::ZERO });
        loop {
            if let Some(item) = self.read().await? {
                return Ok(item);
            }
            if !retry_budget.wait().await {
                let message = format!("the {} {} no longer exists", self.rest.noun(), self.id());
                let hint = "`calor up --refresh` makes it again".to_owned();
                return Err(Failure::of_kind(FailureKind::NotFound, message)
                    .with_hint(hint)
                    .into());
            }
        }
    }

    /// Waits while the item is busy, from this reading on, and returns it whatever its state.
    pub(crate) async fn at_rest(&self, mut item: Json) -> Outcome<Json> {
        let mut watch = self.watch();
        while matches!(self.state(&item), State::Pending) {
            self.job.waiting_for(format!("the {} to be ready", self.rest.noun()));
            item = match watch.next().await? {
                Some(item) => item,
                None => self.present().await?,
            };
        }
        Ok(item)
    }

    /// The same, but the item must then be usable.
    pub(crate) async fn settled(&self, item: Json) -> Outcome<Json> {
        let item = self.at_rest(item).await?;
        match self.state(&item) {
            State::Ready | State::Pending => Ok(item),
            State::Failed { why, .. } => Err(self.failed(&why).into()),
            State::Going | State::Gone => Err(StepError::new(self.is("being deleted"))),
        }
    }

    /// Sends a request to `ITEM/action`, and waits until the item is usable again.
    pub(crate) async fn act(&self, request: Request) -> Outcome<Json> {
        despite_conflicts(|| request.send()).await?;
        self.settled(Json::Null).await
    }

    /// The name of the image or backup that a snapshot keeps the item's contents in.
    pub(crate) fn copy_name(&self, snapshot: uuid::Uuid) -> String {
        format!("snapshot-{snapshot}-{}", self.job.address())
    }

    pub(crate) fn action(&self, body: Json) -> Request {
        self.request(Method::POST, &["action"]).body(body)
    }

    /// A request to the item's path followed by `rest`.
    pub(crate) fn request(&self, method: Method, rest: &[&str]) -> Request {
        self.home.request_in(method, &self.rest.collection, &[&[self.id()], rest].concat())
    }

    pub(crate) async fn put(&self, changes: Json) -> Outcome<Json> {
        self.rest.hooks.put(self, changes).await
    }

    pub(crate) async fn put_plainly(&self, changes: Json) -> Outcome<Json> {
        Ok(despite_conflicts(|| self.put_once(changes.clone())).await?)
    }

    /// The same, where a conflict does not pass.
    pub(crate) async fn put_once(&self, changes: Json) -> Result<Json, Error> {
        self.home.update(&self.rest.readable(), self.id(), changes).await
    }

    /// Sends the property's cleared value, if the item is still there.
    pub(crate) async fn clear(&self, property: &str) -> Outcome {
        let field = self.rest.field(property);
        match self.put(json!({field.name: field.cleared_value(self.schema)})).await {
            Err(error) if error.is(ErrorKind::NotFound) => Ok(()),
            outcome => outcome.map(drop),
        }
    }

    /// Writes a property that has a path of its own, with the marker if it carries that.
    pub(crate) async fn rewrite(&self, property: &str, item: &mut Json) -> Outcome {
        let field = self.rest.field(property);
        let value = self.restamped(field.name, &field.target(self));
        self.put_own(field.name, value.clone()).await?;
        if let Some(item) = item.as_object_mut() {
            item.insert(field.name.to_owned(), value);
        }
        Ok(())
    }

    /// Deletes the item and waits until it is gone.
    pub(crate) async fn remove(&self) -> Outcome {
        let is_gradual = self.rest.status.is_some_and(|status| !status.going.is_empty());
        let mut retry_budget = RetryBudget::new(IN_USE);
        loop {
            let refusal = match self.home.remove(&self.rest.collection, self.id()).await {
                Ok(true) if is_gradual => return self.until_gone().await,
                Ok(_) => {
                    report_delay(None);
                    return Ok(());
                }
                Err(error) if self.means_in_use(&error) => error,
                Err(error) => return Err(error.into()),
            };
            self.job.waiting_for(format!("the {} to fall out of use", self.rest.noun()));
            report_delay(Some(&refusal));
            if is_gradual {
                let Some(item) = self.read().await? else { return Ok(()) };
                match self.state(&item) {
                    State::Going => return self.until_gone().await,
                    State::Pending => {
                        let at_rest = self.at_rest(item).await;
                        if at_rest.is_err() && self.read().await?.is_none() {
                            return Ok(());
                        }
                        at_rest?;
                        continue;
                    }
                    _ => {}
                }
            }
            if !retry_budget.wait_out(&refusal).await {
                return Err(self.held(refusal).await);
            }
        }
    }

    pub(crate) fn state(&self, item: &Json) -> State {
        self.rest.status.map_or(State::Ready, |status| status.state(item))
    }

    pub(crate) fn watch(&self) -> Watch {
        self.home.watch(&self.rest.readable(), self.id(), self.peers())
    }
}

impl<'a> Remote<'a> {
    pub(super) fn new(rest: &'a Rest, work: &Work<'a>) -> Self {
        let home = match rest.parent {
            Some(property) => work.session.under(work.properties()[property].str()),
            None => work.session.clone(),
        };
        Self { rest, work: *work, home }
    }

    pub(super) async fn create(&self) -> Outcome<String> {
        let body = self.marked_body().await?;
        let mut collection = self.rest.collection;
        collection.microversion = body.microversion.or(collection.microversion);
        // Neutron answers some bulk calls with a 500, and tells why only of a single one.
        collection.bulk =
            collection.bulk.filter(|_| !body.alone && self.job.data(UNANSWERED).is_null());
        let fields = Json::from(body.fields);
        let send = || async {
            if body.beside.is_empty() {
                return self.home.create(&collection, fields.clone()).await;
            }
            let mut whole = body.beside.clone();
            whole.insert(collection.singular.to_owned(), fields.clone());
            let request = self.home.request_in(Method::POST, &collection, &[]);
            request.body(Json::from(whole)).field(collection.singular).await
        };
        let item =
            despite_conflicts_for(self.rest.conflicts_pass, send).await.inspect_err(|error| {
                if error.kind() == ErrorKind::OutcomeUnknown {
                    self.job.set_data(UNANSWERED, true);
                }
            })?;
        let Some(id) = id_of(&item) else {
            let message = format!("the reply has no id for the new {}", self.rest.noun());
            return Err(Failure::of_kind(FailureKind::Uncertain, message).into());
        };
        self.keep_reply(&id, item);
        Ok(id)
    }

    pub(super) async fn finish(&self) -> Outcome<Json> {
        let item = match self.take_reply() {
            Some(item) => item,
            None => self.present().await?,
        };
        let item = self.restore_words(item).await?;
        self.complete(None, self.built(item).await?).await
    }

    pub(super) async fn update(&self, diff: &Diff) -> Outcome<Json> {
        let mut body = self.updating_body(diff).await?;
        for (name, value) in &mut body.fields {
            *value = self.restamped(name, value);
        }
        let item = if body.fields.is_empty() {
            self.present().await?
        } else {
            self.put(body.fields.into()).await?
        };
        self.complete(Some(diff), item).await
    }

    pub(super) async fn list(&self, filters: &[(&str, &str)]) -> Outcome<Vec<Json>> {
        let filters = [filters, self.rest.listing].concat();
        let mut items = match self.home.list(&self.rest.readable(), &filters).await {
            Err(error) if error.kind() == ErrorKind::NotFound && self.rest.parent.is_some() => {
                Vec::new()
            }
            outcome => outcome?,
        };
        items.retain(|item| !matches!(self.state(item), State::Gone));
        Ok(items)
    }

    pub(super) async fn put_own(&self, field: &str, value: Json) -> Outcome {
        let request = self.request(Method::PUT, &[field]).body(json!({field: value}));
        despite_conflicts(|| request.send()).await?;
        Ok(())
    }

    pub(super) fn health(&self, item: &Json) -> Health {
        match self.state(item) {
            State::Failed { why, is_broken: true } => Health::Unhealthy(self.is(&why)),
            State::Going => Health::Unhealthy(self.is("being deleted")),
            _ => Health::Sound,
        }
    }

    /// All that follows the creating or updating request.
    async fn complete(&self, diff: Option<&Diff>, item: Json) -> Outcome<Json> {
        let item = self.settled(item).await?;
        let mut item = self.rest.hooks.reconcile(self, diff, item).await?;
        for field in self.rest.fields {
            let is_given = !self.properties()[field.property].is_null();
            if field.has_own_path()
                && diff.map_or(is_given, |diff| diff.has(field.property))
                && !field.compare.matches(&field.target(self), &marker::hidden(&item)[field.name])
            {
                self.rewrite(field.property, &mut item).await?;
            }
        }
        for members in self.rest.members {
            members.reconcile(self, self.id(), diff).await?;
        }
        Ok(item)
    }

    /// A new value for a field, with the marker if that is where it rides.
    fn restamped(&self, field: &str, value: &Json) -> Json {
        let mark = self.rest.mark;
        if mark.carrier() == Some(field) && !mark.is_crowded_out(value.str()) {
            self.stamped(value)
        } else {
            value.clone()
        }
    }

    pub(crate) async fn until_gone(&self) -> Outcome {
        self.job.waiting_for(format!("the {} to be deleted", self.rest.noun()));
        report_delay(None);
        let mut watch = self.watch();
        while let Some(item) = watch.next().await? {
            match self.state(&item) {
                State::Gone => break,
                State::Failed { why, .. } => return Err(self.failed(&why).into()),
                _ if !self.rest.hooks.press_delete(self, &item).await? => break,
                _ => {}
            }
        }
        Ok(())
    }

    /// Cinder calls that a bad request, and Manila forbids it.
    fn means_in_use(&self, error: &Error) -> bool {
        error.kind() == ErrorKind::Conflict
            || (error.kind() == ErrorKind::BadRequest
                && self.rest.collection.service == Service::Volume)
            || (error.kind() == ErrorKind::Forbidden
                && self.rest.collection.service == Service::SharedFileSystem)
    }

    async fn held(&self, refusal: Error) -> StepError {
        let holders = self.rest.hooks.holders(self).await.unwrap_or_default();
        if holders.is_empty() {
            return refusal.into();
        }
        let held = self.is(format!("held by {}", some_of(holders, ", ")));
        let message = format!("{held}: {refusal}");
        StepError::hinting(message, "remove what holds it, and try again")
    }

    pub(super) fn failed(&self, fault: &Fault) -> Failure {
        Failure { diagnostic_kind: fault.kind(), ..Failure::new(self.is(fault)) }
    }

    pub(super) fn is(&self, predicate: impl std::fmt::Display) -> String {
        format!("the {} is {predicate}", self.rest.noun())
    }

    fn peers(&self) -> Peers {
        let (service, marker) = (self.rest.collection.service, self.job.marker());
        let parent = self.rest.parent.map(|property| self.properties()[property].str().to_owned());
        match parent {
            // A zone may hold thousands of others' record sets.
            _ if service == Service::Dns => {
                let (parent, text) = (parent.unwrap_or_default(), marker.stack_tag().to_owned());
                Peers::Described { parent, text }
            }
            Some(parent) => Peers::Children(parent),
            None => self.rest.mark.peers(service, &marker),
        }
    }
}
