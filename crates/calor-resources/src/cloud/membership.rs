//! A resource that is nothing but some of another thing's members, such as routes on a router.

use async_trait::async_trait;
use calor_core::{Diff, Health, Match, Observation, Overwrite, Whereabouts};
use calor_model::Map;
use calor_openstack::Service;
use serde_json::Value as Json;

use super::{Members, Outcome, Steps, Text, Work};

pub(crate) struct Membership {
    pub(crate) service: Service,
    /// The property that holds the owner's id, which is also what `get_resource` gives.
    pub(crate) owner: &'static str,
    pub(crate) members: &'static Members,
}

impl Membership {
    /// An external resource has no properties, and goes by its owner's id.
    fn owner<'a>(&self, work: &Work<'a>) -> &'a str {
        work.properties()[self.owner].text().unwrap_or(work.id())
    }
}

/// Adding members is safe to repeat, so `finish` does it, and there is never anything to find.
#[async_trait]
impl Steps for Membership {
    fn service(&self) -> Service {
        self.service
    }

    fn borrows_id(&self) -> bool {
        true
    }

    fn overwrites(&self, diff: &Diff, property: &str) -> Overwrite {
        Overwrite::OwnEntries.when(diff.has(property))
    }

    async fn prepare(&self, _: &Work<'_>) -> Outcome {
        Ok(())
    }

    async fn create(&self, work: &Work<'_>) -> Outcome<String> {
        Ok(work.job.record().uuid.to_string())
    }

    async fn find(&self, _: &Work<'_>) -> Outcome<Vec<Match>> {
        Ok(Vec::new())
    }

    async fn locate(&self, work: &Work<'_>) -> Outcome<Whereabouts> {
        Ok(Whereabouts::At(self.create(work).await?))
    }

    async fn adopt(&self, work: &Work<'_>, _: &dyn calor_core::FormerOwner) -> Outcome {
        work.job.set_reference(work.properties()[self.owner].clone());
        Ok(())
    }

    async fn finish(&self, work: &Work<'_>) -> Outcome<Json> {
        work.job.set_reference(work.properties()[self.owner].clone());
        self.members.reconcile(work, self.owner(work), None).await?;
        Ok(Json::Null)
    }

    async fn update(&self, work: &Work<'_>, diff: &Diff) -> Outcome<Json> {
        self.members.reconcile(work, self.owner(work), Some(diff)).await?;
        Ok(Json::Null)
    }

    async fn delete(&self, work: &Work<'_>) -> Outcome {
        self.members.withdraw(work, self.owner(work)).await
    }

    async fn read(&self, work: &Work<'_>) -> Outcome<Option<Json>> {
        let held = self.members.held(work.session, self.owner(work)).await?;
        Ok(held.map(|held| Json::from_iter([(self.members.property, held)])))
    }

    async fn identify(&self, work: &Work<'_>) -> Outcome<String> {
        self.members.require_unlisted(work, self.owner(work)).await?;
        Ok(work.id().to_owned())
    }

    async fn inspect(&self, work: &Work<'_>, _: &Json) -> Outcome<Observation> {
        let mut differences = Map::new();
        self.members.differences(work, self.owner(work), &mut differences).await?;
        Ok(Observation::Present { health: Health::Sound, differences })
    }
}
