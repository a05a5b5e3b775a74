//! Which operation a request means, given what the stack was doing. The command line, the service
//! and the console all come through here, whichever of them began that.

mod admit;
mod cancel;

use std::sync::Arc;

pub use self::admit::admit;
pub use self::cancel::cancel;
use self::cancel::cancel_request;
use crate::engine::is_current_source;
use crate::error::EngineError;
use crate::request::{Goal, Request};
use crate::snapshot::Snapshot;
use calor_core::{Action, OnFailure, Operation, OperationKind, StackKey, StackRecord, Store};
use calor_model::Hook;

/// An operation that is about to be planned.
#[derive(Clone)]
pub(crate) struct Intent {
    pub operation: Operation,
    /// What the stack's status calls it.
    pub action: Action,
    pub destination: Destination,
    /// It is the stack's unfinished one, and has its consent already.
    pub is_resumed: bool,
    /// The killed operation that had the same goal.
    pub earlier: Option<Operation>,
    /// It has the goal of one that was killed, and takes that up.
    pub carries_on: bool,
}

#[derive(Clone)]
pub(crate) enum Destination {
    Source(Arc<str>),
    /// The revision that the stack is heading for.
    Stored,
    Revision(u32),
    Nothing,
    /// No template is involved.
    Unchanged,
}

pub(crate) async fn intent(
    store: &dyn Store,
    key: &StackKey,
    stack: Option<&StackRecord>,
    request: &Request,
) -> Result<Intent, EngineError> {
    let Some(stack) = stack else {
        let Goal::Source(source) = &request.goal else {
            return Err(EngineError::NoStack(key.name.clone()));
        };
        let operation = fresh(converging(request), None, request);
        let destination = Destination::Source(source.clone());
        let (action, earlier) = (Action::Create, None);
        return Ok(Intent {
            operation,
            action,
            destination,
            is_resumed: false,
            earlier,
            carries_on: false,
        });
    };
    let mut unfinished = stack.unfinished().cloned();
    if let Some(operation) = &mut unfinished {
        operation.cancel = operation.cancel.or(cancel_request(store, stack).await?);
    }
    if let Some(operation) = unfinished.take_if(|operation| is_resumed_by(operation, request)) {
        return Ok(resumed(stack, operation, request));
    }
    admit(stack, request)?;

    let is_update = stack.good_revision.is_some() || stack.is_partial || request.heat_rules;
    let converge = |destination| {
        (converging(request), if is_update { Action::Update } else { Action::Create }, destination)
    };
    let (kind, action, destination) = match &request.goal {
        Goal::Source(source) => converge(Destination::Source(source.clone())),
        Goal::Stored | Goal::Resume => converge(Destination::Stored),
        // A revision that is not complete yet may be the very one that a move was made for.
        Goal::Revision(number)
            if *number == stack.revision && stack.good_revision != Some(*number) =>
        {
            converge(Destination::Stored)
        }
        Goal::Revision(number) => converge(Destination::Revision(*number)),
        // The rest of the stack stays, and its outputs are worked out again.
        Goal::Nothing if !request.selection.is_whole() => {
            admit(stack, &Goal::Stored.into())?;
            (converging(request), Action::Update, Destination::Stored)
        }
        // What an abandon has not let go of yet is still its caller's to keep.
        Goal::Nothing if !admit::is_abandoned(stack) => {
            (OperationKind::Delete, Action::Delete, Destination::Nothing)
        }
        Goal::Nothing | Goal::Abandon => {
            (OperationKind::Abandon, Action::Delete, Destination::Nothing)
        }
        Goal::Resize(resize) => {
            (OperationKind::Resize(resize.group.clone()), Action::Update, Destination::Stored)
        }
        Goal::Restore(id) => {
            let revision = Snapshot::complete(store, stack, *id).await?.revision;
            (OperationKind::Restore(*id), Action::Restore, Destination::Revision(revision))
        }
        Goal::Action(action) => {
            (OperationKind::Action(*action), action.action(), Destination::Unchanged)
        }
    };
    let mut operation = fresh(kind, Some(stack), request);
    let mut same_goal = None;
    let mut carries_on = false;
    if let Some(earlier) = unfinished.filter(|it| !it.is_rolling_back && it.cancel.is_none()) {
        let is_same_goal = match &destination {
            Destination::Stored => true,
            Destination::Source(source) => is_current_source(store, stack, source).await?,
            Destination::Revision(_) | Destination::Nothing | Destination::Unchanged => false,
        };
        let is_removal = matches!(request.goal, Goal::Nothing);
        let is_same_part = match &earlier.extent {
            Some(it) => it.selection == request.selection && it.is_removal == is_removal,
            None => false,
        };
        let is_rest = request.selection.is_whole() && !earlier.is_removal();
        if is_same_goal && (is_same_part || is_rest) {
            carry_on(&mut operation, earlier.clone());
            carries_on = true;
            same_goal =
                Some(earlier).filter(|it| matches!(it.kind, OperationKind::Converge { .. }));
        }
    }
    Ok(Intent { operation, action, destination, is_resumed: false, earlier: same_goal, carries_on })
}

/// What the operation becomes when its rollback begins.
pub(crate) fn begin_rollback(operation: &mut Operation) {
    operation.is_rolling_back = true;
    operation.cancel = None;
    operation.deadline = jiff::Timestamp::now().checked_add(operation.timeout).ok();
    operation.cleared.clear();
}

fn converging(request: &Request) -> OperationKind {
    let (refresh, imports) = (request.refresh, request.imports.clone());
    OperationKind::Converge { refresh, replace: Default::default(), imports }
}

/// A hook that held an earlier operation after its resource was done holds this one too.
fn fresh(kind: OperationKind, stack: Option<&StackRecord>, request: &Request) -> Operation {
    let earlier = stack.and_then(|stack| stack.operation.as_ref());
    let paused = earlier.iter().flat_map(|earlier| &earlier.paused);
    let is_unseen = request.heat_rules && request.keeps_template;
    Operation {
        keeps_leftovers: is_unseen || matches!(kind, OperationKind::Resize(_)),
        resets_sizes: request.resets_sizes,
        kind,
        since: stack.map_or(0, |stack| stack.serial) + 1,
        no_destroy: request.no_destroy,
        former_directives: stack
            .and_then(|stack| stack.directives.clone())
            .filter(|former| request.directives.as_ref().is_some_and(|given| given != former)),
        paused: paused.filter(|(_, hook)| outlasts_operation(*hook)).cloned().collect(),
        ..Operation::default()
    }
}

/// Any other is reached again by the next operation that has the same work to do.
pub(crate) fn outlasts_operation(hook: Hook) -> bool {
    matches!(hook, Hook::PostCreate | Hook::PostUpdate)
}

/// A killed update that is run again is still asked for all that it was.
fn carry_on(operation: &mut Operation, earlier: Operation) {
    let (
        OperationKind::Converge { refresh, replace, imports },
        OperationKind::Converge { refresh: refreshed, replace: replaced, imports: mut imported },
    ) = (&mut operation.kind, earlier.kind)
    else {
        return;
    };
    imported.append(imports);
    (*refresh, *replace, *imports) = (*refresh || refreshed, replaced, imported);
    operation.cleared = earlier.cleared;
    operation.former_directives = earlier.former_directives.or(operation.former_directives.take());
    operation.on_failure = earlier.on_failure;
    // Only who asked for a rollback then has agreed to lose what was made then.
    if earlier.on_failure == OnFailure::RollBack && !operation.no_destroy {
        (operation.since, operation.consent) = (earlier.since, earlier.consent);
    }
}

/// Whether the stack's unfinished operation is all that this request would go on with.
pub fn resumes(stack: &StackRecord, request: &Request) -> bool {
    stack.unfinished().is_some_and(|operation| is_resumed_by(operation, request))
}

fn is_resumed_by(operation: &Operation, request: &Request) -> bool {
    let asks_nothing_else = !request.refresh
        && request.replace.is_empty()
        && request.imports.is_empty()
        && request.selection.is_whole();
    let is_no_update = operation.is_rolling_back
        || operation.cancel == Some(OnFailure::RollBack)
        || matches!(operation.kind, OperationKind::Restore(_) | OperationKind::Action(_));
    let is_part = operation.extent.is_some() && !operation.is_removal();
    match request.goal {
        Goal::Resume => true,
        // Going on must not apply what was left out on purpose.
        Goal::Stored => asks_nothing_else && (is_no_update || is_part),
        _ => false,
    }
}

fn resumed(stack: &StackRecord, mut operation: Operation, request: &Request) -> Intent {
    if operation.cancel == Some(OnFailure::RollBack) && operation.kind.can_roll_back() {
        begin_rollback(&mut operation);
    }
    if !matches!(request.goal, Goal::Resume) {
        // A user is asking again, and gets a new allowance of time.
        operation.deadline = None;
    }
    operation.no_destroy |= request.no_destroy;
    if request.no_destroy && !operation.is_rolling_back {
        // What it has made so far is there now, and so is not for its rollback to delete.
        operation.since = stack.serial + 1;
    }
    let (action, destination) = match operation.kind {
        _ if operation.is_rolling_back => (
            Action::Rollback,
            stack.good_revision.map_or(Destination::Nothing, Destination::Revision),
        ),
        OperationKind::Converge { .. } | OperationKind::Resize(_) | OperationKind::Restore(_) => {
            (stack.status.action, Destination::Stored)
        }
        OperationKind::Delete | OperationKind::Abandon => (Action::Delete, Destination::Nothing),
        OperationKind::Action(action) => (action.action(), Destination::Unchanged),
    };
    tracing::debug!(kind = ?action, "an unfinished operation goes on");
    Intent { operation, action, destination, is_resumed: true, earlier: None, carries_on: true }
}
