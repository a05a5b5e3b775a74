//! Resizes a group when its policy is signalled. The operation runs on the stack's own trust.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::guest::{EndpointKey, EndpointQuery, Owner};
use calor_engine::{Goal, RecordId, StackQuery, StackRecord};
use calor_resources::scaling::{self, Verdict};
use jiff::Timestamp;

use super::delegation::Delegation;
use super::supervision::Run;
use super::{Authentication, Service, StackMetadata, plan};
use crate::error::{ApiError, Result};

/// Long enough for an operation that has just ended to let go of its stack.
const LETTING_GO: Duration = Duration::from_millis(200);

impl Service {
    /// The stack and the policy that a webhook's token is good for.
    pub(crate) async fn policy_with(
        &self,
        key: &EndpointKey,
    ) -> Result<Option<(StackRecord, RecordId)>> {
        let signal_store = self.store.signal_store();
        let endpoint = signal_store.find_one(EndpointQuery::Key(key)).await?;
        let Some(id) = endpoint.as_ref().and_then(scaling::policy_of) else { return Ok(None) };
        for stack in self.select(StackQuery::Id(id)).await? {
            for record in self.store.resources(stack.id).await?.iter().filter(|it| it.uuid == id) {
                // Adoption lets a user choose a resource's id, so only the token is proof.
                let owner = Owner { stack: stack.id, record: record.id };
                if signal_store
                    .find_one(EndpointQuery::Owner(owner))
                    .await?
                    .is_some_and(|endpoint| endpoint.key == *key)
                {
                    return Ok(Some((stack, record.id)));
                }
            }
        }
        Ok(None)
    }

    /// Returns once the new size would survive a crash.
    pub(crate) async fn scale(
        self: &Arc<Self>,
        found: &StackRecord,
        policy: RecordId,
    ) -> Result<Verdict> {
        self.refuse_if_draining()?;
        let key = &found.key;
        let mut lease = self.take_if_free(key).await?;
        if lease.is_none() {
            tokio::time::sleep(LETTING_GO).await;
            lease = self.take_if_free(key).await?;
        }
        let Some(lease) = lease else {
            return Ok(Verdict::Ignored("the stack is busy with another operation".to_owned()));
        };
        let stack = self.store.stack(key).await?.filter(|stack| stack.id == found.id);
        let stack = stack.ok_or_else(|| ApiError::no_stack(&key.name))?;
        let records = self.store.resources(stack.id).await?;
        let policy = records.iter().find(|record| record.id == policy);
        let policy = policy
            .ok_or_else(|| ApiError::missing("ResourceNotFound", "resource", "the policy"))?;
        let verdict = scaling::weigh(&stack, &records, policy, Timestamp::now());
        let resize = match verdict.map_err(|failure| ApiError::bad(failure.message))? {
            Verdict::Resize(resize) => resize,
            ignored @ Verdict::Ignored(_) => return Ok(ignored),
        };
        let stacks = self.select(StackQuery::Project(&stack.project_id)).await?;
        self.admit_operation(&stack.project_id, key, &stacks)?;

        let metadata = StackMetadata::of(&stack);
        let is_open = self.settings.authentication == Authentication::None;
        let delegation =
            metadata.delegation.clone().or(is_open.then_some(Delegation::Own)).ok_or_else(
                || {
                    ApiError::forbidden(
                        "this stack has no trust: update it once through the API to give it one",
                    )
                },
            )?;
        let engine = self.engine(Some(&self.keystone.session_of(&delegation)));
        let plan = plan(&engine, key, Goal::Resize(resize.clone()).into()).await?;
        let metadata = StackMetadata { delegation: Some(delegation), ..metadata };
        self.launch(Run { lease, plan, metadata, caller: None, trust_note: None }).await?;
        Ok(Verdict::Resize(resize))
    }
}
