//! `OS::Heat::DeployedServer`: a machine that exists already, as something to deploy to.

use std::sync::Arc;

use async_trait::async_trait;
use calor_core::{Diff, Failure, FormerOwner, Job, Permit, ResourceRecord, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Value};

use super::{Guests, collector_settings};
use crate::heat::NAME_LENGTH;

pub(super) struct DeployedServer {
    pub schema: &'static TypeSchema,
    pub guests: Arc<Guests>,
}

#[async_trait]
impl ResourceType for DeployedServer {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn is_local(&self) -> bool {
        true
    }

    fn predict_update(&self, diff: &Diff, attributes: &Value) -> Map {
        let mut kept = diff.unaffected(attributes);
        kept.shift_remove("os_collect_config");
        kept
    }

    fn outdated(&self, record: &ResourceRecord) -> Option<(&'static str, String)> {
        self.guests.move_of(record)
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        self.guests.prepare_server(job).await?;
        Ok(job.record().uuid.to_string())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        self.publish(job, None).await
    }

    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        self.guests.adopt_server(job, former_owner).await?;
        describe(job);
        Ok(())
    }

    async fn update(&self, job: &Job, diff: &Diff) -> Result<(), Failure> {
        self.publish(job, Some(diff)).await
    }

    async fn abandon(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        self.guests.abandon_server(job).await
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        self.guests.withdraw_server(job).await
    }
}

impl DeployedServer {
    async fn publish(&self, job: &Job, diff: Option<&Diff>) -> Result<(), Failure> {
        self.guests.publish_server(job, diff).await?;
        describe(job);
        Ok(())
    }
}

fn describe(job: &Job) {
    let name = job.properties().get("name").filter(|name| name.as_str() != Some("")).cloned();
    job.set_attributes([
        ("name", name.unwrap_or_else(|| job.physical_name(NAME_LENGTH).into())),
        ("os_collect_config", collector_settings(job)),
    ]);
}
