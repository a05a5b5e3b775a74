//! May this kind of operation start on a stack in this status?

use crate::error::{EngineError, Obstacle};
use crate::request::{Goal, Request};
use calor_core::{Action, OperationKind, Phase, StackRecord, Status};

/// An operation that is in progress is taken to have died, or to be about to give way.
pub fn admit(stack: &StackRecord, request: &Request) -> Result<(), EngineError> {
    let status = stack.status;
    match obstacle(status, is_abandoned(stack), request) {
        None => Ok(()),
        Some(obstacle) => {
            tracing::debug!(%status, ?obstacle, "an operation is not admitted");
            Err(EngineError::NotAdmitted { name: stack.key.name.clone(), status, obstacle })
        }
    }
}

pub(super) fn is_abandoned(stack: &StackRecord) -> bool {
    stack.operation.as_ref().is_some_and(|operation| operation.kind == OperationKind::Abandon)
}

fn obstacle(status: Status, is_abandoned: bool, request: &Request) -> Option<Obstacle> {
    let is_unfinished = status.phase == Phase::InProgress;
    let is_update = match request.goal {
        Goal::Nothing | Goal::Abandon => return None,
        Goal::Resume => return (!is_unfinished).then_some(Obstacle::Finished),
        Goal::Source(_) | Goal::Stored | Goal::Revision(_) | Goal::Restore(_) => true,
        Goal::Resize(_) | Goal::Action(_) => false,
    };
    // Who sees the plan sees what is made again, and so may rescue a stack from any other state.
    let is_reviewed = is_update && !request.heat_rules;
    match status.action {
        Action::Delete if is_abandoned || !is_reviewed => Some(Obstacle::Deleting),
        Action::Suspend if !matches!(request.goal, Goal::Action(_)) => Some(Obstacle::Suspended),
        _ if !is_unfinished || is_reviewed => None,
        Action::Create | Action::Update | Action::Rollback if is_update => None,
        _ => Some(Obstacle::Unfinished),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use calor_core::StackAction;

    #[test]
    fn each_status_admits_what_it_should() {
        let update = Request::default();
        let heat = Request { heat_rules: true, ..Request::default() };
        let (delete, check) = (Goal::Nothing.into(), Goal::Action(StackAction::Check).into());
        for (status, is_abandoned, request, expected) in [
            (Action::Delete.failed(), false, &update, None),
            (Action::Delete.failed(), false, &heat, Some(Obstacle::Deleting)),
            (Action::Delete.failed(), true, &update, Some(Obstacle::Deleting)),
            (Action::Suspend.complete(), false, &update, Some(Obstacle::Suspended)),
            (Action::Suspend.complete(), false, &check, None),
            (Action::Suspend.in_progress(), false, &delete, None),
            (Action::Rollback.in_progress(), false, &heat, None),
            (Action::Snapshot.in_progress(), false, &heat, Some(Obstacle::Unfinished)),
            (Action::Update.in_progress(), false, &check, Some(Obstacle::Unfinished)),
        ] {
            assert_eq!(obstacle(status, is_abandoned, request), expected, "{status}: {request:?}");
        }
    }
}
