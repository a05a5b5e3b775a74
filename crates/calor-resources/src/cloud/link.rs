//! Things that have no id of their own and no room for a marker, such as an attachment.
//! Their properties are their natural key.

use async_trait::async_trait;
use calor_core::{Diff, Evidence, FormerOwner, Health, Match, Observation, Overwrite};
use calor_model::{Map, Value};
use calor_openstack::{Service, Session};
use serde_json::Value as Json;

use super::earlier::{self, Occupant};
use super::{Outcome, StepError, Steps, Text, Work};

/// `link` is the properties of one link: the wanted one, or one that is being left.
#[async_trait]
pub(crate) trait Link: Sync {
    const SERVICE: Service;
    /// The properties whose values, joined by colons, are its physical id. A link with another
    /// form of id gives `id` and `parse` instead.
    const KEY: &[&str] = &[];

    /// Any update sends every property.
    const IS_SENT_WHOLE: bool = false;

    /// Its physical id, which spells out the key.
    fn id(&self, link: &Value) -> String {
        Self::KEY.iter().map(|name| link[*name].str()).collect::<Vec<_>>().join(":")
    }

    /// What `get_resource` gives for a new link, if not its id. An update does not change it.
    fn reference(&self, _link: &Value) -> Value {
        Value::NULL
    }

    /// The link that a physical id stands for.
    fn parse(&self, id: &str) -> Option<Value> {
        let values: Vec<_> = id.splitn(Self::KEY.len(), ':').collect();
        (values.len() == Self::KEY.len()).then(|| Value::map(Self::KEY.iter().copied().zip(values)))
    }

    /// What is wrong if the link is already there. Without it, give `occupant`.
    fn taken(&self, link: &Value) -> Option<String>;

    /// What is where the link is to be, if anything. It is noted before the link is made.
    async fn occupant(&self, _work: &Work<'_>, _link: &Value) -> Outcome<Option<Occupant>> {
        Ok(None)
    }

    /// In place of `undo`, where there was an occupant: brings its state back.
    async fn put_back(&self, _work: &Work<'_>, _link: &Value, _state: &Json) -> Outcome {
        Ok(())
    }

    /// The link with its key spelled as the cloud spells it.
    fn respelled(&self, link: &Value, _item: &Json) -> Value {
        link.map_children(|value| match uuid::Uuid::try_parse(value.str()) {
            Ok(_) => Value::from(value.str().to_lowercase()).marked_like(value),
            Err(_) => value.clone(),
        })
    }

    async fn prepare(&self, _work: &Work<'_>) -> Outcome {
        Ok(())
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>>;

    /// For a link that was made and is at rest: the link, if a list that others share shows it.
    /// Otherwise `read` has the last word.
    async fn glance(&self, _work: &Work<'_>) -> Outcome<Option<Json>> {
        Ok(None)
    }

    /// What shows that a link which is there after an unanswered request is that request's.
    /// Nothing if it is someone else's.
    fn evidence(&self, _work: &Work<'_>, _item: &Json) -> Option<Evidence> {
        Some(Evidence::Key)
    }

    /// Sends the one request.
    async fn make(&self, work: &Work<'_>, link: &Value) -> Outcome;

    /// Waits until what was made can be used, and returns what attributes are taken from.
    async fn settle(&self, _work: &Work<'_>, _link: &Value) -> Outcome<Json> {
        Ok(Json::Null)
    }

    /// Makes the link unless it is there to stay. One that is there may be halfway to being undone.
    async fn ensure(&self, work: &Work<'_>, link: &Value) -> Outcome<Json> {
        if self.read(work.session, link).await?.is_some() {
            let settled = self.settle(work, link).await;
            if settled.is_ok() || self.read(work.session, link).await?.is_some() {
                return settled;
            }
        }
        self.make(work, link).await?;
        self.settle(work, link).await
    }

    /// Changes the link where it is and returns it, if it can. Otherwise it is undone and remade.
    async fn amend(&self, _work: &Work<'_>, _link: &Value) -> Outcome<Option<Json>> {
        Ok(None)
    }

    /// Removes the link if it is there, and waits until it is gone.
    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome;

    /// Notes what `prepare` would have, for a link that another owner has made.
    async fn adopt(&self, _work: &Work<'_>, _former_owner: &dyn FormerOwner) -> Outcome {
        Ok(())
    }

    fn differences(&self, _work: &Work<'_>, _item: &Json) -> Map {
        Map::new()
    }

    fn attribute(&self, _work: &Work<'_>, item: &Json, name: &str) -> Value {
        (&item[name]).into()
    }
}

/// The steps of a [`Link`].
pub(crate) struct Linked<L>(pub(crate) L);

#[async_trait]
impl<L: Link> Steps for Linked<L> {
    fn service(&self) -> Service {
        L::SERVICE
    }

    fn borrows_id(&self) -> bool {
        true
    }

    fn overwrites(&self, diff: &Diff, property: &str) -> Overwrite {
        Overwrite::Whole.when(L::IS_SENT_WHOLE || diff.has(property))
    }

    async fn prepare(&self, work: &Work<'_>) -> Outcome {
        let link = work.properties();
        if let Some(message) = self.0.taken(link)
            && self.0.read(work.session, link).await?.is_some()
        {
            return Err(StepError::hinting(
                message,
                "remove it, or take it in with `calor import`",
            ));
        }
        self.note_occupant(work, link).await?;
        self.0.prepare(work).await
    }

    async fn create(&self, work: &Work<'_>) -> Outcome<String> {
        self.0.make(work, work.properties()).await?;
        Ok(self.0.id(work.properties()))
    }

    async fn find(&self, work: &Work<'_>) -> Outcome<Vec<Match>> {
        let link = work.properties();
        let found = self.0.read(work.session, link).await?;
        let evidence = found.and_then(|item| self.0.evidence(work, &item));
        Ok(Vec::from_iter(evidence.map(|evidence| Match::new(self.0.id(link), evidence))))
    }

    async fn finish(&self, work: &Work<'_>) -> Outcome<Json> {
        work.job.set_reference(self.0.reference(work.properties()));
        self.0.settle(work, work.properties()).await
    }

    async fn update(&self, work: &Work<'_>, _: &Diff) -> Outcome<Json> {
        let wanted = work.properties();
        if let Some(item) = self.0.amend(work, wanted).await? {
            return Ok(item);
        }
        self.undo_attempts(work).await?;
        if self.is_unnoted(work, wanted).await? {
            self.note_occupant(work, wanted).await?;
            work.job.save().await?;
        }
        let item = self.0.ensure(work, wanted).await?;
        work.job.set_reference(work.job.record().reference_value());
        work.job.set_physical_id(self.0.id(wanted));
        Ok(item)
    }

    async fn delete(&self, work: &Work<'_>) -> Outcome {
        self.undo_attempts(work).await?;
        self.undo(work, work.properties()).await
    }

    /// The former owner may have had another id for it, which stays what templates get.
    async fn adopt(&self, work: &Work<'_>, former_owner: &dyn FormerOwner) -> Outcome {
        let (id, reference) = (self.0.id(work.properties()), self.0.reference(work.properties()));
        let is_respelled = reference.is_null() && id != work.id();
        work.job.set_reference(if is_respelled { work.id().into() } else { reference });
        work.job.set_physical_id(id);
        self.0.adopt(work, former_owner).await
    }

    async fn read(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        let link = work.properties();
        if link.entries().is_empty() {
            return match self.0.parse(work.id()) {
                Some(link) => self.0.read(work.session, &link).await,
                None => Ok(None),
            };
        }
        // Halfway through an update the link may be absent, and it is the update that makes it.
        let record = work.job.record();
        let is_changing =
            !record.attempted.is_empty() || record.pending.children().any(Value::is_unknown);
        match self.0.read(work.session, link).await? {
            None if is_changing => Ok(Some(Json::Null)),
            // Some links can only be listed, and one list that lacks something proves nothing.
            None => self.0.read(work.session, link).await,
            found => Ok(found),
        }
    }

    async fn glance(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        let is_at_rest = work.job.record().status.is_complete() && !work.job.is_detached();
        if (is_at_rest && !work.properties().entries().is_empty())
            && let Some(item) = self.0.glance(work).await?
        {
            return Ok(Some(item));
        }
        self.read(work).await
    }

    /// It is read by its properties, so the id that was given may be any.
    async fn identify(&self, work: &Work<'_>) -> Outcome<String> {
        let given = Some(work.properties().clone()).filter(|link| !link.entries().is_empty());
        let Some(link) = given.or_else(|| self.0.parse(work.id())).filter(Value::is_known) else {
            return Ok(work.id().to_owned());
        };
        let item = self.0.read(work.session, &link).await?.unwrap_or_default();
        let link = self.0.respelled(&link, &item);
        if let Some(Occupant { what, ids, .. }) = self.0.occupant(work, &link).await? {
            for id in &ids {
                work.require_unheld(&what, id, |_| true).await?;
            }
        }
        Ok(self.0.id(&link))
    }

    async fn inspect(&self, work: &Work<'_>, item: &Json) -> Outcome<Observation> {
        let differences = self.0.differences(work, item);
        Ok(Observation::Present { health: Health::Sound, differences })
    }

    async fn attribute(&self, work: &Work<'_>, item: &Json, name: &str) -> Outcome<Value> {
        Ok(self.0.attribute(work, item, name))
    }
}

impl<L: Link> Linked<L> {
    async fn note_occupant(&self, work: &Work<'_>, link: &Value) -> Outcome {
        if self.0.taken(link).is_some() {
            return Ok(());
        }
        earlier::remember(work, &self.0.id(link), self.0.occupant(work, link).await?).await
    }

    /// Whether an update is yet to look at the link's place.
    async fn is_unnoted(&self, work: &Work<'_>, link: &Value) -> Outcome<bool> {
        Ok(self.0.taken(link).is_none()
            && (!self.may_have_made(work, link)
                || self.0.read(work.session, link).await?.is_none()))
    }

    /// An update notes a place before it takes it, and starts from the first of the attempts.
    fn may_have_made(&self, work: &Work<'_>, link: &Value) -> bool {
        let (id, recorded) = (self.0.id(link), work.job.record().attempted.first());
        self.0.taken(link).is_some()
            || recorded.is_some_and(|recorded| self.0.id(recorded) == id)
            || earlier::recall(work, &id).is_some()
    }

    async fn undo_attempts(&self, work: &Work<'_>) -> Outcome {
        for link in &work.job.record().attempted {
            if link != work.properties() && self.may_have_made(work, link) {
                self.undo(work, link).await?;
            }
        }
        Ok(())
    }

    async fn undo(&self, work: &Work<'_>, link: &Value) -> Outcome {
        let id = self.0.id(link);
        match earlier::recall(work, &id).filter(|state| !state.is_null()) {
            Some(state) => {
                self.0.put_back(work, link, &state).await?;
                work.job.note("leaving what was there before it");
            }
            None => self.0.undo(work, link).await?,
        }
        earlier::forget_if_free(work, &id);
        Ok(())
    }
}
