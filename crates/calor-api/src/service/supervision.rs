//! Runs an operation in the background, from its first commit to the tidying after its last.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{
    Control, Engine, EngineError, Event, Intents, Lease, Observer, Plan, StackId, StackRecord,
};
use calor_openstack::{Session, fenced};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tracing::Instrument;

use super::delegation::Delegation;
use super::{Service, StackMetadata, blocking};
use crate::error::{ApiError, Result};

const SWEEP_AGAIN: Duration = Duration::from_secs(2);
const MOST_SWEEPS: u32 = 5;

pub(super) struct Run {
    pub lease: Box<dyn Lease>,
    pub plan: Plan,
    pub metadata: StackMetadata,
    /// None when nobody waits for an answer.
    pub caller: Option<Session>,
    /// To be dropped once the stack and its trust are deleted.
    pub trust_note: Option<String>,
}

/// Tells whoever launched an operation, once, that it has started or cannot.
#[derive(Clone)]
struct Started(Arc<Mutex<Option<oneshot::Sender<Result<StackId>>>>>);

/// Counts an operation as running until it is dropped.
struct Running(Arc<Service>);

impl Service {
    /// Returns once the operation's start is recorded.
    pub(super) async fn launch(self: &Arc<Self>, run: Run) -> Result<StackId> {
        let Run { lease, plan, metadata, caller, trust_note } = run;
        let delegation = metadata.delegation.clone().unwrap_or(Delegation::Own);
        let engine = self.engine(&plan.project_id, Some(&self.keystone.session_of(&delegation)));
        let (sender, answer) = oneshot::channel();
        let started = Started(Arc::new(Some(sender).into()));
        let minutes = metadata.timeout_minutes.unwrap_or(self.settings.default_timeout_minutes);
        let control = Control {
            timeout: Duration::from_secs(u64::from(minutes) * 60),
            rollback: metadata.rollback,
            observer: Some(started.observer()),
            settings: Some(metadata.settings(plan.stack.as_ref())?),
            keep_deleted: true,
            keep_events: Some(self.settings.event_limit(&plan.project_id)),
            wording: Some(crate::reasons::of_failure),
            ..Control::default()
        };
        let (key, stack_id) = (plan.key.clone(), tracing::field::Empty);
        let span =
            tracing::info_span!("operation", project = plan.project_id, stack = key.name, stack_id);
        let (service, running) = (self.clone(), Running::new(self));
        let operation = async move {
            let applied =
                blocking(fenced(lease.fence(), engine.apply(&*lease, plan, &control)).boxed());
            let outcome = service.stopped.run_until_cancelled(applied).await;
            if !matches!(outcome, Some(Ok(_) | Err(EngineError::Superseded))) {
                service.note_leaving(&key).await;
            }
            drop(lease);
            match outcome {
                Some(Ok(outcome)) => {
                    service.conclude(&outcome.stack, caller.as_ref(), trust_note).await
                }
                Some(Err(error)) => {
                    service.note_drop(&error);
                    if let EngineError::LeaseLost { intents, .. } = &error {
                        service.sweep_late(engine, (**intents).clone());
                    }
                    started.tell(|| Err(error.into()));
                }
                None => tracing::info!("the operation is left to be resumed"),
            }
            drop(running);
        };
        tokio::spawn(operation.instrument(span));
        answer.await.unwrap_or_else(|_| Err(ApiError::unavailable("the operation could not start")))
    }

    /// Starts no more operations, gives the running ones some time, and then drops them.
    pub(crate) async fn drain(&self) {
        self.draining.cancel();
        let mut running = self.running.subscribe();
        let grace = Duration::from_secs(self.settings.drain_seconds);
        tracing::info!(operations = *running.borrow(), "draining");
        tokio::time::timeout(grace, running.wait_for(|count| *count == 0)).await.ok();
        self.stopped.cancel();
        running.wait_for(|count| *count == 0).await.ok();
    }

    async fn conclude(&self, stack: &StackRecord, caller: Option<&Session>, note: Option<String>) {
        tracing::info!(status = %stack.status, reason = stack.reason, "the operation ended");
        self.metrics.count_operation(stack.status);
        if stack.is_deleted() {
            let revoke = async {
                self.revoke_last(stack, caller).await;
                self.forget_note(note).await;
            };
            self.stopped.run_until_cancelled(revoke).await;
        }
    }

    fn note_drop(&self, error: &EngineError) {
        if let EngineError::Superseded = error {
            return tracing::info!("the operation gave way to another");
        }
        tracing::error!(error = error as &dyn std::error::Error, "the operation stopped");
        self.metrics.dropped.inc();
    }

    /// What is found goes into the stack's events. The stack may have a newer trust by then.
    fn sweep_late(self: &Arc<Self>, first: Engine, intents: Intents) {
        let service = self.clone();
        let sweep = async move {
            let mut engine = first;
            for _ in 0..MOST_SWEEPS {
                match engine.sweep_late(&intents, &service.holder()).await {
                    Ok(warnings) => {
                        return warnings.iter().for_each(|it| tracing::warn!("{}", it.message));
                    }
                    Err(error) => tracing::warn!(%error, "the search for duplicates failed"),
                }
                tokio::time::sleep(SWEEP_AGAIN).await;
                if let Ok(Some(delegation)) = service.delegation_of(intents.stack).await {
                    engine = service.engine(
                        &intents.key.project,
                        Some(&service.keystone.session_of(&delegation)),
                    );
                }
            }
        };
        tokio::spawn(self.stopped.clone().run_until_cancelled_owned(sweep).in_current_span());
    }

    async fn delegation_of(&self, id: StackId) -> Result<Option<Delegation>> {
        let stacks = self.select(calor_engine::StackQuery::Id(id.0)).await?;
        Ok(stacks.iter().find(|it| it.id == id).and_then(|it| StackMetadata::of(it).delegation))
    }
}

impl Started {
    /// An operation's first event is its stack's, and is heard of once it is durable.
    fn observer(&self) -> Observer {
        let started = self.clone();
        Arc::new(move |event: &Event| {
            if let Some(stack) = event.stack_id() {
                started.tell(|| {
                    tracing::Span::current().record("stack_id", tracing::field::display(stack));
                    Ok(stack)
                });
            }
        })
    }

    fn tell(&self, answer: impl FnOnce() -> Result<StackId>) {
        if let Some(sender) = self.0.lock().take() {
            sender.send(answer()).ok();
        }
    }
}

impl Running {
    fn new(service: &Arc<Service>) -> Self {
        service.running.send_modify(|count| *count += 1);
        service.metrics.running.inc();
        Self(service.clone())
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.running.send_modify(|count| *count -= 1);
        self.0.metrics.running.dec();
    }
}
