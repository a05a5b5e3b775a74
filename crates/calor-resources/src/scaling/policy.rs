//! The scaling policies, and their webhooks.

use std::sync::Arc;

use async_trait::async_trait;
use calor_core::guest::{Endpoint, EndpointKind, Token};
use calor_core::{Diff, Failure, FormerOwner, Job, ResourceRecord, ResourceType};
use calor_model::schema::TypeSchema;
use calor_model::{Problem, Step, Value};
use uuid::Uuid;

use crate::cloud::Text;
use crate::software::Guests;
use crate::software::protocol::WEBHOOK_PATH;

const TOKEN: &str = "token";
/// In the notes of a policy's endpoint: its id.
const POLICY: &str = "scaling_policy";
/// Where the URLs lead when calor has no address. No such name can resolve.
const NOWHERE: &str = "http://no-service.invalid";

/// What one type of policy calls its properties.
pub(super) struct Terms {
    pub group: &'static str,
    pub adjustment: &'static str,
    pub kind: &'static str,
    pub step: &'static str,
    pub cooldown: &'static str,
    /// `get_resource` gives the webhook.
    is_known_by_url: bool,
}

const POLICIES: [(&str, Terms); 2] = [
    (
        "OS::Heat::ScalingPolicy",
        Terms {
            group: "auto_scaling_group_id",
            adjustment: "scaling_adjustment",
            kind: "adjustment_type",
            step: "min_adjustment_step",
            cooldown: "cooldown",
            is_known_by_url: false,
        },
    ),
    (
        "AWS::AutoScaling::ScalingPolicy",
        Terms {
            group: "AutoScalingGroupName",
            adjustment: "ScalingAdjustment",
            kind: "AdjustmentType",
            step: "MinAdjustmentStep",
            cooldown: "Cooldown",
            is_known_by_url: true,
        },
    ),
];

pub(super) struct Policy {
    pub schema: &'static TypeSchema,
    pub terms: &'static Terms,
    pub guests: Arc<Guests>,
}

/// Whether the record is a scaling policy's.
pub fn is_policy(record: &ResourceRecord) -> bool {
    Terms::of(&record.implementation).is_some()
}

/// The id of the policy whose endpoint this is, if it is a policy's.
pub fn policy_of(endpoint: &Endpoint) -> Option<Uuid> {
    endpoint.notes[POLICY].as_str()?.parse().ok()
}

impl Terms {
    pub(super) fn of(type_name: &str) -> Option<&'static Self> {
        POLICIES.iter().find(|(name, _)| *name == type_name).map(|(_, terms)| terms)
    }

    /// The size that the policy makes of `current`, before the group's bounds.
    pub(super) fn adjust(&self, properties: &Value, current: f64) -> f64 {
        let adjustment = properties[self.adjustment].as_f64().unwrap_or_default();
        match properties[self.kind].str() {
            "exact_capacity" | "ExactCapacity" => adjustment,
            "change_in_capacity" | "ChangeInCapacity" => current + adjustment.trunc(),
            _ => {
                // Less than one member counts as one, and any more is rounded down.
                let change = current * adjustment / 100.0;
                let members =
                    if change.abs() < 1.0 { change.abs().ceil() } else { change.abs().floor() };
                let members = members.max(properties[self.step].as_f64().unwrap_or_default());
                current + members.copysign(adjustment)
            }
        }
    }
}

#[async_trait]
impl ResourceType for Policy {
    fn schema(&self) -> &TypeSchema {
        self.schema
    }

    fn is_local(&self) -> bool {
        true
    }

    fn validate(&self, properties: &Value) -> Vec<Problem> {
        let Terms { kind, step, .. } = *self.terms;
        let is_absolute =
            properties[kind].as_str().is_some_and(|it| !it.to_lowercase().starts_with("percent"));
        let message = format!("`{step}` goes only with an `{kind}` that is a percentage");
        let is_wrong = is_absolute && properties[step].as_i64().is_some();
        is_wrong.then(|| Problem::error([step], message)).into_iter().collect()
    }

    async fn preflight(&self, _properties: &Value) -> Vec<Problem> {
        let message = "calor has no address, so this policy's webhook will lead nowhere";
        let hint = "resize with `calor signal`, or make the stack through `calor serve`".to_owned();
        let warning = || Problem::warning(None::<Step>, message).with_hint(hint);
        self.guests.address().is_none().then(warning).into_iter().collect()
    }

    async fn create(&self, job: &Job) -> Result<String, Failure> {
        Ok(job.record().uuid.to_string())
    }

    async fn finish(&self, job: &Job) -> Result<(), Failure> {
        let token =
            job.data(TOKEN).text().map(Token::presented).map_or_else(Token::generate, Ok)?;
        job.set_data(TOKEN, token.value());
        job.set_endpoint(Endpoint {
            key: token.key(),
            kind: EndpointKind::Collector,
            server_key: None,
            content: Value::NULL,
            notes: Value::map([(POLICY, job.physical_id())]),
        });
        job.save().await?;
        let address = self.guests.address().unwrap_or_else(|| NOWHERE.to_owned());
        let url = token.after(&format!("{address}{WEBHOOK_PATH}"));
        let names = self.schema.attributes.keys().filter(|name| &***name != "show");
        job.set_attributes(names.map(|name| (name.clone(), url.clone())));
        if self.terms.is_known_by_url {
            job.set_reference(url);
        }
        Ok(())
    }

    /// The policy gets a new webhook. Its token is the access key of the former owner's signed URL,
    /// so that goes on working once it leads here.
    async fn adopt(&self, job: &Job, former_owner: &dyn FormerOwner) -> Result<(), Failure> {
        self.guests.require_endpoint()?;
        let name = if self.terms.is_known_by_url { "AlarmUrl" } else { "alarm_url" };
        if let Some(key) = former_owner.attribute(name).await?.as_str().and_then(access_key) {
            job.set_data(TOKEN, Token::presented(key).value());
        }
        self.finish(job).await
    }

    async fn update(&self, _job: &Job, _diff: &Diff) -> Result<(), Failure> {
        Ok(())
    }
}

/// Heat's are 32 random hexadecimal digits. Anything less is not fit to be a token.
fn access_key(url: &str) -> Option<&str> {
    let key = url.split(['?', '&']).find_map(|pair| pair.strip_prefix("AWSAccessKeyId="))?;
    (key.len() >= 32 && key.bytes().all(|byte| byte.is_ascii_hexdigit())).then_some(key)
}
