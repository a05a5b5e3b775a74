//! Carries out a plan: one run of an operation from its first commit to its last, and then its
//! rollback if that is due.

mod actions;
mod applier;
mod blame;
mod cleanup;
mod errands;
mod late;
mod run;
mod work;

use std::num::NonZeroU32;
use std::time::Duration;

use tokio_util::sync::CancellationToken;

pub use self::blame::{Blame, Wording};
use self::run::run;
pub(crate) use self::run::{next_record, next_revision};
use crate::context::Observer;
use crate::engine::Engine;
use crate::error::EngineError;
use crate::plan::Plan;
use crate::request::Goal;
use calor_core::{Action, Lease, StackRecord};
use calor_model::{Diagnostic, Value};

/// How to run an operation. One that is resumed keeps the limits that it was started with.
#[derive(Clone)]
pub struct Control {
    pub timeout: Duration,
    /// If the operation fails, undo it.
    pub rollback: bool,
    /// When cancelled, nothing more is started, what is in flight is recorded and `apply` returns.
    pub interrupt: CancellationToken,
    pub observer: Option<Observer>,
    /// Replaces [`StackRecord::settings`].
    pub settings: Option<Value>,
    /// A deleted stack keeps its record and its history, and gives up only its name.
    pub keep_deleted: bool,
    /// Of the events from before the operation, keep only this many.
    pub keep_events: Option<NonZeroU32>,
    /// Words the reason of a stack that a resource has failed.
    pub wording: Option<Wording>,
}

/// How an operation ended.
#[derive(Debug)]
pub struct Outcome {
    pub stack: StackRecord,
    /// Each resource that failed, first cause first; not those that it blocked.
    pub failures: Vec<Diagnostic>,
    /// What stays in the cloud, or stays changed, that the user may not expect.
    pub warnings: Vec<Diagnostic>,
}

impl Engine {
    /// Carries out a plan. It destroys nothing that the plan did not announce, and its rollback
    /// nothing that it did not make.
    ///
    /// A resource's failure is part of the outcome. An error means that the operation could not
    /// start, or could not be recorded and stopped as if killed.
    pub async fn apply(
        &self,
        lease: &dyn Lease,
        plan: Plan,
        control: &Control,
    ) -> Result<Outcome, EngineError> {
        plan.check()?;
        let version = |stack: &StackRecord| (stack.id, stack.serial);
        let now = self.store.stack(&plan.key).await?;
        if now.as_ref().map(version) != plan.stack.as_ref().map(version) {
            return Err(EngineError::Stale(plan.key.name));
        }
        let mut outcome = Box::pin(run(self, lease, plan, control)).await?;
        // Its last commit has begun the rollback, which goes on as it would after a crash.
        if outcome.stack.unfinished().is_some() {
            let plan = Box::pin(self.plan(&outcome.stack.key, Goal::Resume.into())).await?;
            let control = Control { keep_events: None, ..control.clone() };
            let rollback = Box::pin(run(self, lease, plan, &control)).await?;
            outcome.stack = rollback.stack;
            outcome.failures.extend(rollback.failures);
            outcome.warnings.extend(rollback.warnings);
        }
        Ok(outcome)
    }
}

impl Outcome {
    /// The goal was reached. A completed rollback is no success.
    pub fn succeeded(&self) -> bool {
        self.stack.status.is_complete() && self.stack.status.action != Action::Rollback
    }
}

impl Default for Control {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(3600),
            rollback: false,
            interrupt: CancellationToken::new(),
            observer: None,
            settings: None,
            keep_deleted: false,
            keep_events: None,
            wording: None,
        }
    }
}
