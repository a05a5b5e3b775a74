//! Starts an operation for a caller. The answer comes once the start would survive a crash.

use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use calor_engine::{
    Action, Engine, EngineError, Goal, Lease, Message, Phase, Plan, Request, StackId, StackKey,
    StackQuery, StackRecord, StoreError, admit,
};
use tokio::time::Instant;

use super::delegation::Delegation;
use super::supervision::Run;
use super::{Caller, Service, StackMetadata, blocking};
use crate::error::{ApiError, Result};

/// How long a running operation is given to make way.
const LEASE_TIMEOUT: Duration = Duration::from_secs(20);
const LOOK_AGAIN: Duration = Duration::from_millis(40);

pub(crate) struct Order<'a> {
    pub key: StackKey,
    /// The stack as the caller found it; none for a new one.
    pub stack: Option<&'a StackRecord>,
    pub request: Request,
    pub metadata: StackMetadata,
}

impl<'a> Order<'a> {
    /// It keeps the stack's tags, timeout and choice of rollback.
    pub(crate) fn on(stack: &'a StackRecord, request: Request) -> Self {
        let (key, metadata) = (stack.key.clone(), StackMetadata::of(stack));
        Self { key, stack: Some(stack), request, metadata }
    }
}

pub(crate) async fn plan(engine: &Engine, key: &StackKey, request: Request) -> Result<Plan> {
    Ok(blocking(Box::pin(engine.plan(key, request))).await?)
}

impl Service {
    pub(crate) async fn start(
        self: &Arc<Self>,
        caller: &Caller,
        order: Order<'_>,
    ) -> Result<StackId> {
        let Order { key, stack: found, request, metadata } = order;
        let request = Request { heat_rules: true, ..request };
        self.admit(caller, &key, found).await?;
        let actor = match (found, &request.goal) {
            (Some(stack), Goal::Nothing) => self.remover(caller, stack, false).await?,
            (Some(stack), Goal::Abandon) => self.remover(caller, stack, true).await?,
            _ => self.actor(caller, found).await?,
        };
        let project_id = found.map_or(&caller.project_id, |stack| &stack.project_id);
        let engine = self.engine(project_id, Some(&actor.session));
        if let Some(stack) = found {
            admit(stack, &request)?;
            // A request that will be refused must not stop the running operation.
            if stack.status.phase == Phase::InProgress {
                plan(&engine, &key, request.clone()).await?.check()?;
            }
        }
        let lease = self.take_lease(&key, |stack| check_unchanged(found, stack, &request)).await?;
        let plan = plan(&engine, &key, request).await?;
        plan.check()?;
        self.refuse_denied_types(caller, &plan)?;
        self.keep_ages_apart(&plan).await?;
        self.launch_for(caller, actor.delegation, lease, plan, metadata).await
    }

    /// The operation acts on `chosen`, or else for its caller.
    pub(super) async fn launch_for(
        self: &Arc<Self>,
        caller: &Caller,
        chosen: Option<Delegation>,
        lease: Box<dyn Lease>,
        plan: Plan,
        metadata: StackMetadata,
    ) -> Result<StackId> {
        let redelegates = plan.types.iter().any(|name| calor_resources::redelegates(name));
        let mut handover = self
            .begin_handover(caller, &plan.key, plan.stack.as_ref(), chosen, redelegates)
            .await?;
        let metadata = handover.recorded_in(metadata);
        // A deletion's own trust is dealt with when it ends.
        let trust_note = handover.note.take_if(|_| plan.action == Action::Delete);
        let run = Run { lease, plan, metadata, caller: Some(caller.session.clone()), trust_note };
        let started = self.launch(run).await;
        self.end_handover(handover, caller, &started);
        started
    }

    /// The key that a new stack gets, unless its project has one of that name.
    pub(crate) async fn unused_key(&self, project_id: &str, name: &str) -> Result<StackKey> {
        match self.select(StackQuery::Named { project_id, name }).await?.is_empty() {
            true => Ok(self.key(project_id, name)),
            false => Err(exists(name)),
        }
    }

    pub(crate) fn refuse_if_draining(&self) -> Result<()> {
        match self.draining.is_cancelled() {
            true => Err(ApiError::unavailable("this replica is shutting down; try again")),
            false => Ok(()),
        }
    }

    /// Takes the stack for a change to its record alone.
    pub(crate) async fn take_idle(&self, found: &StackRecord) -> Result<Box<dyn Lease>> {
        let check = |stack: Option<&StackRecord>| match stack.filter(|stack| stack.id == found.id) {
            None => Err(ApiError::no_stack(&found.key.name)),
            Some(stack) if stack.status.phase == Phase::InProgress => Err(busy(stack)),
            Some(_) => Ok(()),
        };
        self.take_lease(&found.key, check).await
    }

    pub(super) fn holder(&self) -> String {
        format!("`calor serve` (replica {})", self.replica)
    }

    pub(super) async fn admit(
        &self,
        caller: &Caller,
        key: &StackKey,
        found: Option<&StackRecord>,
    ) -> Result<()> {
        self.refuse_if_draining()?;
        if found.is_none() && caller.is_system {
            return Err(ApiError::forbidden("a new stack takes a token of its project"));
        }
        let project_id = found.map_or(&caller.project_id, |stack| &stack.project_id);
        let stacks = self.select(StackQuery::Project(project_id)).await?;
        let limit = self.settings.stack_limit(project_id);
        if found.is_none() && stacks.iter().any(|stack| stack.key.name == key.name) {
            return Err(exists(&key.name));
        }
        if found.is_none() && stacks.len() >= limit {
            let message = format!("the project is at its limit of {limit} stacks");
            return Err(ApiError::refused("RequestLimitExceeded", message));
        }
        self.admit_operation(project_id, key, &stacks)
    }

    /// `stacks` are the project's.
    pub(super) fn admit_operation(
        &self,
        project_id: &str,
        key: &StackKey,
        stacks: &[StackRecord],
    ) -> Result<()> {
        let limit = self.settings.operation_limit(project_id);
        let others = stacks.iter().filter(|stack| stack.key != *key);
        if others.filter(|stack| stack.status.phase == Phase::InProgress).count() >= limit {
            let message = format!("the project is at its limit of {limit} operations at once");
            return Err(ApiError::new(
                StatusCode::TOO_MANY_REQUESTS,
                "RequestLimitExceeded",
                message,
            ));
        }
        Ok(())
    }

    pub(super) async fn take_if_free(&self, key: &StackKey) -> Result<Option<Box<dyn Lease>>> {
        match self.store.lock(key, &self.holder()).await {
            Err(StoreError::Busy { .. }) => Ok(None),
            taken => Ok(Some(taken?)),
        }
    }

    /// `check` sees the stack under the lease, and before a running operation is told to give way.
    pub(super) async fn take_lease(
        &self,
        key: &StackKey,
        check: impl Fn(Option<&StackRecord>) -> Result<()>,
    ) -> Result<Box<dyn Lease>> {
        let deadline = Instant::now() + LEASE_TIMEOUT;
        loop {
            let taken = self.store.lock(key, &self.holder()).await;
            let stack = self.store.stack(key).await?;
            check(stack.as_ref())?;
            match taken {
                Err(StoreError::Busy { .. }) if Instant::now() < deadline => {}
                taken => return Ok(taken?),
            }
            if stack.is_some_and(|stack| stack.status.phase == Phase::InProgress) {
                self.store.send(key, Message::GiveWay).await?;
            }
            tokio::time::sleep(LOOK_AGAIN).await;
        }
    }
}

fn check_unchanged(
    found: Option<&StackRecord>,
    now: Option<&StackRecord>,
    request: &Request,
) -> Result<()> {
    match (found, now) {
        (None, None) => Ok(()),
        (None, Some(now)) => Err(exists(&now.key.name)),
        (Some(found), Some(now)) if found.id == now.id => {
            let is_current = match request.goal {
                // The answer lists the resources that were found, and no others would be known.
                Goal::Abandon if now.status.action != Action::Delete => found.serial == now.serial,
                Goal::Nothing | Goal::Abandon => true,
                // It was worked out from the records that were found.
                Goal::Resize(_) => found.serial == now.serial,
                // What is asked for may have been built on the source that was found.
                _ => found.revision == now.revision,
            };
            match is_current {
                true => Ok(admit(now, request)?),
                false => Err(EngineError::Superseded.into()),
            }
        }
        (Some(found), _) => Err(ApiError::no_stack(&found.key.name)),
    }
}

pub(super) fn exists(name: &str) -> ApiError {
    ApiError::new(StatusCode::CONFLICT, "StackExists", format!("there is already a stack `{name}`"))
}

fn busy(stack: &StackRecord) -> ApiError {
    ApiError::busy(format!("stack `{}` is {}", stack.key.name, stack.status))
}
