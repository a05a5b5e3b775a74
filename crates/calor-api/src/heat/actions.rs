//! Suspend, resume, check and cancel.

use axum::response::Response;
use calor_engine::{Action, Goal, OnFailure, Phase, StackAction, StackRecord};

use super::call::Call;
use super::wire::ok;
use crate::error::{ApiError, Result};
use crate::service::Order;

const ACTIONS: &str = "`suspend`, `resume`, `check`, `cancel_update` or `cancel_without_rollback`";

pub(super) async fn act(call: Call) -> Result<Response> {
    let (stack, body) = (call.stack().await?, call.body()?);
    let stack = stack.changeable()?;
    let names: Vec<&str> = body.entries().keys().map(AsRef::as_ref).collect();
    for name in &names {
        call.service.settings.policy.require(&call.caller, &format!("actions:{name}"))?;
    }
    let action = match names[..] {
        ["suspend"] => StackAction::Suspend,
        ["resume"] => StackAction::Resume,
        ["check"] => StackAction::Check,
        ["cancel_update"] => return cancel(&call, stack, true).await,
        ["cancel_without_rollback"] => return cancel(&call, stack, false).await,
        _ => return Err(ApiError::bad(format!("the body must have one key: {ACTIONS}"))),
    };
    call.service.start(&call.caller, Order::on(stack, Goal::Action(action).into())).await?;
    ok(())
}

async fn cancel(call: &Call, stack: &StackRecord, rollback: bool) -> Result<Response> {
    let (name, status) = (&stack.key.name, stack.status);
    let is_cancellable =
        status.action == Action::Update || (status.action == Action::Create && !rollback);
    if status.phase != Phase::InProgress || !is_cancellable {
        let message = format!("stack `{name}` is {status}, which cannot be cancelled in this way");
        return Err(ApiError::refused("NotSupported", message));
    }
    call.service.cancel(&call.caller, stack, OnFailure::roll_back_if(rollback)).await?;
    ok(())
}
