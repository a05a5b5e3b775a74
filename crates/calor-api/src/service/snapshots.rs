//! Takes snapshots, within the project's limit.

use std::sync::Arc;

use calor_engine::{Goal, Snapshot, StackAction, StackRecord};
use calor_model::Value;

use super::{Caller, Order, Service};
use crate::error::{ApiError, Result};

impl Service {
    /// `data` is the stack as it would be exported.
    pub(crate) async fn take_snapshot(
        self: &Arc<Self>,
        caller: &Caller,
        stack: &StackRecord,
        name: Option<String>,
        data: Value,
    ) -> Result<Snapshot> {
        let limit = self.settings.snapshot_limit(&stack.project_id);
        if self.snapshots(stack).await?.len() >= limit {
            let message = format!("the stack is at its limit of {limit} snapshots");
            return Err(ApiError::refused("RequestLimitExceeded", message));
        }
        let snapshot =
            self.engine(&stack.project_id, None).record_snapshot(stack, name, data).await?;
        let goal = Goal::Action(StackAction::Snapshot(snapshot.id));
        let started = self.start(caller, Order::on(stack, goal.into())).await;
        if started.is_err() {
            snapshot.forget(&*self.store).await?;
        }
        started.map(|_| snapshot)
    }

    /// Oldest first.
    pub(crate) async fn snapshots(&self, stack: &StackRecord) -> Result<Vec<Snapshot>> {
        Ok(Snapshot::all(&*self.store, stack.id).await?)
    }
}
