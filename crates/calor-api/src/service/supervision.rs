//! Runs an operation in the background, from its first commit to the tidying after its last.

use std::num::NonZeroU32;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use async_trait::async_trait;
use calor_engine::{
    Action, Batch, Control, EngineError, Fence, Lease, Message, Phase, Plan, StackId, StackRecord,
    StoreError,
};
use calor_openstack::{Session, fenced};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::oneshot;
use tracing::Instrument;

use super::delegation::Delegation;
use super::failover::Intents;
use super::{Service, StackMetadata, blocking};
use crate::error::{ApiError, Result};

pub(super) struct Run {
    pub lease: Box<dyn Lease>,
    pub plan: Plan,
    pub metadata: StackMetadata,
    pub timeout: Duration,
    /// None when an operation is resumed.
    pub caller: Option<Session>,
}

/// A lease that tells when the operation has started, and adds to the commit that ends it.
struct Watched {
    lease: Box<dyn Lease>,
    service: Arc<Service>,
    started: Mutex<Option<oneshot::Sender<Result<StackId>>>>,
    timeout: Duration,
    /// Once the operation is cancelled: whether it is to be rolled back.
    cancelled: OnceLock<bool>,
    /// Taken by the first commit, so that the operation's own events all stay.
    keep_events: Mutex<Option<NonZeroU32>>,
    /// None if the lease cannot be lost.
    intents: Option<Intents>,
}

/// Counts an operation as running until it is dropped.
struct Running(Arc<Service>);

impl Service {
    /// Returns once the operation's start is recorded.
    pub(super) async fn launch(self: &Arc<Self>, run: Run) -> Result<StackId> {
        let Run { lease, plan, metadata, timeout, caller } = run;
        let delegation = metadata.delegation.clone().unwrap_or(Delegation::Own);
        let engine = self.engine(Some(&self.keystone.session_of(&delegation)));
        let control = Control {
            timeout,
            rollback: metadata.rolls_back(),
            settings: Some(metadata.settings(plan.stack.as_ref())?),
            keep_deleted: true,
            ..Control::default()
        };
        let span =
            tracing::info_span!("operation", project = plan.project_id, stack = plan.key.name);
        let (sender, started) = oneshot::channel();
        let (service, running) = (self.clone(), Running::new(self));
        let operation = async move {
            let lease = Watched {
                keep_events: Some(service.settings.event_limit(&plan.project_id)).into(),
                intents: lease.fence().map(|_| Intents::default()),
                lease,
                service: service.clone(),
                started: Some(sender).into(),
                timeout,
                cancelled: OnceLock::new(),
            };
            let applied =
                blocking(fenced(lease.fence(), engine.apply(&lease, plan, &control)).boxed());
            let outcome = service.stopped.run_until_cancelled(applied).await;
            match outcome {
                Some(Ok(outcome)) => {
                    drop(lease);
                    service.conclude(&outcome.stack, caller.as_ref()).await;
                }
                Some(Err(error @ EngineError::Superseded)) => {
                    tracing::info!("the operation gave way to another");
                    lease.tell(Err(error));
                }
                Some(Err(error)) => {
                    tracing::error!(
                        error = &error as &dyn std::error::Error,
                        "the operation stopped"
                    );
                    service.metrics.dropped.inc();
                    lease.tell(Err(error));
                    lease
                        .intents
                        .into_iter()
                        .for_each(|intents| service.watch_for_duplicates(intents));
                }
                None => tracing::info!("the operation is left to be resumed"),
            }
            drop(running);
        };
        tokio::spawn(operation.instrument(span));
        started
            .await
            .unwrap_or_else(|_| Err(ApiError::unavailable("the operation could not start")))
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

    async fn conclude(&self, stack: &StackRecord, caller: Option<&Session>) {
        tracing::info!(status = %stack.status, reason = stack.reason, "the operation ended");
        self.metrics.count_operation(stack.status);
        if stack.is_deleted() {
            self.stopped.run_until_cancelled(self.tidy_after(stack, caller)).await;
        }
    }

    /// Deletes what a deleted stack leaves behind: its snapshots, and then its trust.
    pub(super) async fn tidy_after(&self, stack: &StackRecord, caller: Option<&Session>) {
        let Some(delegation) = StackMetadata::of(stack).delegation else { return };
        let session = self.keystone.session_of(&delegation);
        let discard = async {
            for snapshot in self.snapshots(stack).await? {
                self.discard_snapshot(stack, &snapshot, &session).await?;
            }
            Ok::<_, ApiError>(())
        };
        match discard.await {
            Ok(()) => self.revoke_last(delegation, caller).await,
            Err(error) => tracing::warn!(error = error.message, "a snapshot could not be deleted"),
        }
    }
}

impl Watched {
    /// A failure that a rollback will follow is recorded as the start of that rollback, so that
    /// no crash comes between the two. Clients that wait on a cancel see only the rollback.
    fn join_rollback(&self, batch: &mut Batch) {
        let Some(stack) = batch.stack.as_mut() else { return };
        let can_roll_back =
            matches!(stack.status.action, Action::Create | Action::Update | Action::Restore);
        if stack.status.phase != Phase::Failed || !can_roll_back {
            return;
        }
        let cancelled = self.cancelled.get().copied();
        if cancelled.unwrap_or_else(|| StackMetadata::of(stack).rolls_back()) {
            stack.status = Action::Rollback.in_progress();
            stack.deadline = jiff::Timestamp::now().checked_add(self.timeout).ok();
        }
        if cancelled == Some(true) {
            batch
                .events
                .retain(|event| event.address.is_some() || event.status.phase != Phase::Failed);
        }
    }

    fn tell(&self, outcome: Result<StackId, EngineError>) {
        if let Some(sender) = self.started.lock().take() {
            sender.send(outcome.map_err(ApiError::from)).ok();
        }
    }
}

#[async_trait]
impl Lease for Watched {
    async fn commit(&self, mut batch: Batch) -> Result<(), StoreError> {
        self.join_rollback(&mut batch);
        if let Some(stack) = batch.stack.as_ref().filter(|at| at.status.phase != Phase::InProgress)
        {
            self.service.settle_snapshot(stack).await?;
        }
        batch.keep_events = self.keep_events.lock().take();
        let answered = self.intents.as_ref().map(|intents| (intents, intents.follow(&batch)));
        let id = batch.stack_id;
        self.lease.commit(batch).await?;
        answered.iter().for_each(|(intents, answered)| intents.settle(answered));
        self.tell(Ok(id));
        Ok(())
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        let message = self.lease.receive().await?;
        if let Message::Cancel { rollback } = message {
            self.cancelled.get_or_init(|| rollback);
        }
        Ok(message)
    }

    fn fence(&self) -> Option<Fence> {
        self.lease.fence()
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
