use async_trait::async_trait;
use calor_core::{
    Assessment, Diff, Effect, Failure, FormerOwner, Job, Permit, Prediction, ResourceType,
};
use calor_model::schema::TypeSchema;
use calor_model::{Map, Problem, Value};

use super::delay::sleep;
use super::{NAME_LENGTH, predicting};

pub(super) struct TestResource(pub &'static TypeSchema);

#[async_trait]
impl ResourceType for TestResource {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let is_set = |name: &str| properties[name].as_str().is_some_and(|text| !text.is_empty());
        let message = "`client_name` and `entity_name` have no effect: no service is polled while the resource waits";
        (is_set("client_name") && is_set("entity_name"))
            .then(|| Problem::warning(["client_name"], message))
            .into_iter()
            .collect()
    }

    async fn preflight(&self, properties: &Value) -> Vec<Problem> {
        sleep(seconds(properties, "constraint_prop_secs")).await;
        Vec::new()
    }

    fn assess(&self, diff: &Diff, property: &str) -> Assessment {
        if property == "value" && diff.new["update_replace"].as_bool() != Some(false) {
            return Effect::Replace.into();
        }
        Assessment::by_schema(self.0, property)
    }

    fn predict(&self, properties: &Value) -> Prediction {
        predicting("output", properties["value"].clone())
    }

    fn predict_update(&self, diff: &Diff, attributes: &Value) -> Map {
        if has_new_output(diff) {
            self.predict(&diff.new).attributes
        } else {
            diff.unaffected(attributes)
        }
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.physical_name(NAME_LENGTH))
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        wait(job, "create").await;
        fail_if_asked(job)?;
        publish(job).await;
        Ok(())
    }

    async fn adopt(&self, job: &Job, _former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        job.set_attributes(self.predict(job.properties()).attributes);
        Ok(())
    }

    async fn update(&self, job: &Job, diff: &Diff) -> Result<(), Failure> {
        if !has_new_output(diff) {
            return fail_if_asked(job);
        }
        wait(job, "update").await;
        fail_if_asked(job)?;
        publish(job).await;
        Ok(())
    }

    async fn delete(&self, job: &Job, _: &Permit) -> Result<(), Failure> {
        wait(job, "delete").await;
        Ok(())
    }
}

/// Heat keeps the old output when the value becomes empty.
fn has_new_output(diff: &Diff) -> bool {
    diff.has("value") && diff.new["value"].as_str() != Some("")
}

async fn wait(job: &Job, action: &str) {
    let properties = job.properties();
    job.waiting_for("`wait_secs` to pass");
    sleep(
        properties["action_wait_secs"][action].as_f64().unwrap_or(seconds(properties, "wait_secs")),
    )
    .await;
}

fn fail_if_asked(job: &Job) -> Result<(), Failure> {
    match job.properties()["fail"].as_bool() {
        Some(true) => Err(Failure::new("the test resource failed, as its `fail` property asks")),
        _ => Ok(()),
    }
}

async fn publish(job: &Job) {
    sleep(seconds(job.properties(), "attr_wait_secs").max(0.0)).await;
    job.set_attributes([("output", job.properties()["value"].clone())]);
}

fn seconds(properties: &Value, name: &str) -> f64 {
    properties[name].as_f64().unwrap_or_default()
}
