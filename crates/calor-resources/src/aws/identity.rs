//! The users, keys and policies by which Heat lets guests call it. calor's URLs need none of them,
//! so they exist only for the templates that mention them.

use async_trait::async_trait;
use calor_core::guest::Token;
use calor_core::{Diff, Failure, Job, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Problem, Step, Value};

use crate::heat::NAME_LENGTH;

const ACCESS_KEY: &str = "AWS::IAM::AccessKey";

pub(super) struct Identity(pub &'static TypeSchema);

#[async_trait]
impl ResourceType for Identity {
    fn schema(&self) -> &TypeSchema {
        self.0
    }

    fn is_local(&self) -> bool {
        true
    }

    fn validate(&self, _properties: &Value) -> Vec<Problem> {
        let message = format!("`{}` makes nothing in Keystone, and grants nothing", self.0.name);
        let hint = "wait handles work without it; in place of `cfn-hup`, use software deployments";
        vec![Problem::warning(None::<Step>, message).with_hint(hint.to_owned())]
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        if self.0.name != ACCESS_KEY {
            return Ok(job.physical_name(NAME_LENGTH));
        }
        let user = job.properties()["UserName"].clone();
        job.set_attributes([("UserName", user), ("SecretAccessKey", Token::generate()?.value())]);
        Ok(job.record().uuid.simple().to_string())
    }

    async fn update(&self, _job: &Job, _diff: &Diff) -> Result<(), Failure> {
        Ok(())
    }
}
