use async_trait::async_trait;
use calor_core::{Diff, Failure, Job, ResourceType};
use calor_model::schema::{Support, TypeSchema};
use calor_model::{Problem, Step, Value};

/// `OS::Heat::None`, and the retired types that behave like it.
pub(super) struct Nothing(pub &'static TypeSchema);

#[async_trait]
impl ResourceType for Nothing {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    fn is_reproducible(&self) -> bool {
        true
    }

    /// There is nothing to keep, and a stand-in must take whatever the real type would.
    fn can_snapshot(&self) -> bool {
        true
    }

    fn validate(&self, _properties: &Value) -> Vec<Problem> {
        if self.0.support != Support::Retired {
            return Vec::new();
        }
        let message =
            format!("`{}` is retired, so nothing will be made for this resource", self.0.name);
        let hint = "remove it, or map the type to a template of your own in `resource_registry`";
        vec![Problem::warning(Vec::<Step>::new(), message).with_hint(hint.to_owned())]
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.record().uuid.to_string())
    }

    async fn update(&self, _job: &Job, _diff: &Diff) -> Result<(), Failure> {
        Ok(())
    }
}
