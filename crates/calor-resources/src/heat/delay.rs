use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Diff, Failure, FormerOwner, Job, Permit, ResourceType};
use calor_model::schema::TypeSchema;

use super::random_number;

pub(super) struct Delay(pub &'static TypeSchema);

#[async_trait]
impl ResourceType for Delay {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    fn is_reproducible(&self) -> bool {
        true
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        // It has no id in Heat, where `get_resource` then gives the name.
        job.set_reference(job.record().name.clone().into());
        Ok(job.record().uuid.to_string())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        delay(job, "CREATE").await
    }

    async fn adopt(&self, job: &Job, _former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        self.create(job).await.map(drop)
    }

    async fn update(&self, _job: &Job, _diff: &Diff) -> Result<(), Failure> {
        Ok(())
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        delay(job, "DELETE").await
    }
}

async fn delay(job: &Job, action: &str) -> Result<(), Failure> {
    let properties = job.properties();
    if properties["actions"].items().contains(&action.into()) {
        let number = |name: &str| properties[name].as_f64().unwrap_or_default();
        let share = random_number()? as f64 / u64::MAX as f64;
        job.waiting_for("its delay to pass");
        sleep(number("min_wait") + number("max_jitter") * number("jitter_multiplier") * share)
            .await;
    }
    Ok(())
}

/// A negative time never ends.
pub(super) async fn sleep(seconds: f64) {
    if seconds != 0.0 {
        tokio::time::sleep(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX)).await;
    }
}
