//! Resizes a group when its policy is signalled. The operation runs on the stack's own trust or,
//! if that is gone, for whoever signals.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::guest::{EndpointKey, EndpointQuery, Owner};
use calor_engine::{
    Batch, Event, EventKind, Goal, Plan, RecordId, Resize, StackQuery, StackRecord,
};
use calor_resources::scaling::{self, Verdict};
use jiff::Timestamp;

use super::actor::{Actor, no_trust};
use super::delegation::Delegation;
use super::supervision::Run;
use super::{Authentication, Caller, Service, StackMetadata, plan};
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
        caller: Option<&Caller>,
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
        let prepared = async {
            let verdict = scaling::weigh(&stack, &records, policy, Timestamp::now());
            let verdict = verdict.map_err(|failure| ApiError::bad(failure.message))?;
            let Verdict::Resize(resize) = &verdict else { return Ok((verdict, None)) };
            let planned = self.plan_resize(&stack, resize.clone(), caller).await?;
            Ok::<_, ApiError>((verdict, Some(planned)))
        };
        let (verdict, (plan, delegation)) = match prepared.await {
            Ok((verdict, Some(planned))) => (verdict, planned),
            Ok((ignored, None)) => return Ok(ignored),
            // An alarm's owner sees no reply.
            Err(error) => {
                let reason = format!("a signal could not be carried out: {}", error.message);
                let events = vec![Event::about(policy, EventKind::Note, reason)];
                let keep_events = Some(self.settings.event_limit(&stack.project_id));
                lease.commit(Batch { events, keep_events, ..Batch::new(stack.id) }).await?;
                return Err(error);
            }
        };
        let metadata = StackMetadata::of(&stack);
        match caller.filter(|_| delegation.is_none()) {
            Some(caller) => self.launch_for(caller, None, lease, plan, metadata).await?,
            None => {
                let metadata = StackMetadata { delegation, ..metadata };
                self.launch(Run { lease, plan, metadata, caller: None, trust_note: None }).await?
            }
        };
        Ok(verdict)
    }

    /// Also gives what the resize acts on, unless that is for the caller to delegate.
    async fn plan_resize(
        &self,
        stack: &StackRecord,
        resize: Resize,
        caller: Option<&Caller>,
    ) -> Result<(Plan, Option<Delegation>)> {
        let stacks = self.select(StackQuery::Project(&stack.project_id)).await?;
        self.admit_operation(&stack.project_id, &stack.key, &stacks)?;
        let is_open = self.settings.authentication == Authentication::None;
        let own = is_open.then(|| Actor {
            session: self.keystone.own.clone(),
            delegation: Some(Delegation::Own),
        });
        let caller = caller.filter(|caller| caller.is_in(&stack.project_id));
        let actor = self.last_user(stack).await?.or(own).or(caller.map(Actor::of));
        let actor = actor.ok_or_else(|| no_trust(": a member's update or signal gives it one"))?;
        let engine = self.engine(&stack.project_id, Some(&actor.session));
        let plan = plan(&engine, &stack.key, Goal::Resize(resize).into()).await?;
        self.keep_ages_apart(&plan).await?;
        Ok((plan, actor.delegation))
    }
}
