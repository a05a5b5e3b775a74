//! One operation from its first commit to its last, and the rollback after it.

mod applier;
mod cleanup;
mod operation;
mod visit;

use calor_model::{Diagnostic, Span};

pub(crate) use self::operation::{next_revision, starting_record};

use self::operation::operate;
pub use self::visit::Visit;
use crate::context::Stop;
use crate::{
    Action, Control, Engine, EngineError, Goal, Lease, Outcome, Plan, Request, StackRecord,
};

pub(crate) async fn apply(
    engine: &Engine,
    lease: &dyn Lease,
    plan: Plan,
    control: &Control,
) -> Result<Outcome, EngineError> {
    let version = |stack: &StackRecord| (stack.id, stack.serial);
    if engine.store.stack(&plan.key).await?.as_ref().map(version)
        != plan.stack.as_ref().map(version)
    {
        return Err(EngineError::Stale(plan.key.name));
    }
    let action = match (&plan.source, plan.stack.as_ref().and_then(|stack| stack.good_revision)) {
        (None, _) => Action::Delete,
        (Some(_), None) => Action::Create,
        (Some(_), Some(_)) => Action::Update,
    };
    let action = plan.action.unwrap_or(action);
    let can_roll_back = plan.source.is_some() && action != Action::Rollback;
    let (mut outcome, stop) = operate(engine, lease, plan, control, action).await?;
    let wants_rollback = match stop {
        Some(Stop::Interrupted) => false,
        Some(Stop::Cancelled { rollback }) => rollback,
        Some(Stop::TimedOut) | None => control.rollback,
    };
    if outcome.succeeded() || !can_roll_back || !wants_rollback {
        return Ok(outcome);
    }

    let goal = outcome.stack.good_revision.map_or(Goal::Nothing, Goal::Revision);
    match engine.plan(&outcome.stack.key, Request { goal, ..Request::default() }).await {
        Ok(plan) => {
            let (rollback, _) = operate(engine, lease, plan, control, Action::Rollback).await?;
            outcome.stack = rollback.stack;
            outcome.failures.extend(rollback.failures);
        }
        Err(error) => {
            outcome
                .failures
                .push(Diagnostic::error(&Span::default(), format!("could not roll back: {error}")));
            if let EngineError::Invalid(diagnostics) = error {
                outcome.failures.extend(diagnostics.into_iter().filter(Diagnostic::is_error));
            }
        }
    }
    Ok(outcome)
}
