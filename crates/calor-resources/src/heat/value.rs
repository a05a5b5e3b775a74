use async_trait::async_trait;
use calor_core::{Diff, Failure, Job, Prediction, ResourceType};
use calor_model::schema::{TypeSchema, ValueType};
use calor_model::{Map, Problem, Value};

use super::{NAME_LENGTH, predicting};

/// `OS::Heat::Value`.
pub(super) struct NamedValue(pub &'static TypeSchema);

#[async_trait]
impl ResourceType for NamedValue {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    fn is_reproducible(&self) -> bool {
        true
    }

    /// `type` checks the value and does not convert it.
    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let value_type = match properties["type"].as_str() {
            Some("string") => ValueType::String,
            Some("number") => ValueType::Number,
            Some("boolean") => ValueType::Boolean,
            Some("comma_delimited_list") => ValueType::List,
            Some("json") => ValueType::Map,
            _ => ValueType::Any,
        };
        let value = &properties["value"];
        let Err(reason) = value_type.convert(value) else { return Vec::new() };
        let message = format!("with `type` {}, `value` {reason}", properties["type"]);
        vec![Problem::error(["value"], message).with_hint(value_type.hint(value))]
    }

    fn predict(&self, properties: &Value) -> Prediction {
        predicting("value", properties["value"].clone())
    }

    fn predict_update(&self, diff: &Diff, _attributes: &Value) -> Map {
        self.predict(&diff.new).attributes
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        job.set_attributes(self.predict(job.properties()).attributes);
        Ok(job.physical_name(NAME_LENGTH))
    }

    async fn update(&self, job: &Job, _diff: &Diff) -> Result<(), Failure> {
        job.set_attributes(self.predict(job.properties()).attributes);
        Ok(())
    }
}
