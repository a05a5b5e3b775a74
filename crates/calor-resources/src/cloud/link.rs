//! Things that have no id of their own and no room for a marker, such as an attachment.
//! Their properties are their natural key.

use async_trait::async_trait;
use calor_core::{Diff, Evidence, FormerOwner, Health, Match, Observation};
use calor_model::{Map, Value};
use calor_openstack::{Service, Session};
use serde_json::Value as Json;

use super::{Outcome, StepError, Steps, Text, Work};

/// `link` is the properties of one link: the wanted one, or one that is being left.
#[async_trait]
pub(crate) trait Link: Sync {
    const SERVICE: Service;
    /// The properties whose values, joined by colons, are its physical id. A link with another
    /// form of id gives `id` and `parse` instead.
    const KEY: &[&str] = &[];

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

    /// What is wrong if the link is already there. Without it, the link is simply made again.
    fn taken(&self, link: &Value) -> Option<String>;

    async fn prepare(&self, _work: &Work<'_>) -> Outcome {
        Ok(())
    }

    async fn read(&self, session: &Session, link: &Value) -> Outcome<Option<Json>>;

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
        let item = self.0.ensure(work, wanted).await?;
        work.job.set_reference(work.job.record().reference_value());
        work.job.set_physical_id(self.0.id(wanted));
        Ok(item)
    }

    async fn delete(&self, work: &Work<'_>) -> Outcome {
        self.undo_attempts(work).await?;
        self.0.undo(work, work.properties()).await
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
        let is_changing = !work.job.record().attempted.is_empty();
        match self.0.read(work.session, link).await? {
            None if is_changing => Ok(Some(Json::Null)),
            // Some links can only be listed, and one list that lacks something proves nothing.
            None => self.0.read(work.session, link).await,
            found => Ok(found),
        }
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
    async fn undo_attempts(&self, work: &Work<'_>) -> Outcome {
        for link in &work.job.record().attempted {
            if link != work.properties() {
                self.0.undo(work, link).await?;
            }
        }
        Ok(())
    }
}
