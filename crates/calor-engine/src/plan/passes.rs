//! Chooses the passes that a plan takes. Most need one.

use std::collections::{BTreeSet, HashSet};

use calor_model::{Address, Diagnostic, Name, Span};

use super::{Plan, Work, prepare};
use crate::engine::Engine;
use crate::error::EngineError;
use crate::operation::{Intent, intent};
use crate::request::Request;
use calor_core::{Action, RecordId, StackKey, StackRecord};

/// What a first plan has shown, for a second one to act on.
#[derive(Clone, Default, PartialEq)]
pub(super) struct Hindsight {
    /// A move that was taken back, now or by a rollback, is made again if the template asks for it.
    pub moves: Vec<(Address, Address)>,
    /// Their deletion was interrupted, and they are wanted again.
    pub reprieved: BTreeSet<RecordId>,
    /// See [`crate::context::Foresight::edited`].
    pub edited: HashSet<RecordId>,
    /// See [`crate::upheaval::Upheaval::unsettled`].
    pub unsettled: BTreeSet<Name>,
}

impl Engine {
    /// Works out what reaching the goal takes. It writes nothing. Without a look, it asks the
    /// cloud only about what changes or was left unfinished.
    pub async fn plan(&self, key: &StackKey, request: Request) -> Result<Plan, EngineError> {
        let stack = self.store.stack(key).await?;
        if let Some(stack) = &stack {
            stack.require_sound()?;
            // Only applying uses them, and a damaged one must stop the operation before it begins.
            crate::lifecycle::tombstones(&*self.store, stack.id).await?;
        }
        let intent = intent(&*self.store, key, stack.as_ref(), &request).await?;
        let mut plan = match &stack {
            Some(stack) if intent.is_resumed => self.plan_rest(stack, &intent).await?,
            stack => self.plan_anew(key, stack.as_ref(), &request, &intent).await?,
        };
        if let Some(stack) = stack.filter(|_| plan.action == Action::Delete && !plan.is_resumed)
            && plan.veto.is_none()
        {
            plan.veto = self.object_to_deletion(&stack, &request).await?;
        }
        Ok(Plan { no_destroy: request.no_destroy, allowed_loss: request.allowed_loss, ..plan })
    }

    /// What is left of the stack's unfinished operation.
    async fn plan_rest(&self, stack: &StackRecord, intent: &Intent) -> Result<Plan, EngineError> {
        let key = &stack.key;
        let reasons = match intent.operation.cancel {
            Some(_) => Vec::new(),
            None => {
                let request =
                    Request { defer_refusals: true, skip_checks: true, ..Request::default() };
                let planned = self
                    .plan_intent(key, Some(stack), &request, intent, &Hindsight::default())
                    .await;
                let has_time =
                    intent.operation.deadline.is_none_or(|end| jiff::Timestamp::now() < end);
                match planned.and_then(|plan| plan.check().map(|()| plan)) {
                    Ok(plan) => return Ok(plan),
                    Err(error) if error.may_pass() && has_time => return Err(error),
                    Err(error) => reasons_to_give_up(intent.action, error),
                }
            }
        };
        self.plan_giving_up(stack, intent, reasons).await
    }

    /// Ends the stack's unfinished operation as failed, with no rollback. No template is read.
    pub async fn plan_failure(&self, stack: &StackRecord, why: &str) -> Result<Plan, EngineError> {
        let resume = crate::request::Goal::Resume.into();
        let mut intent = intent(&*self.store, &stack.key, Some(stack), &resume).await?;
        intent.operation.on_failure = calor_core::OnFailure::Stop;
        self.plan_giving_up(stack, &intent, vec![Diagnostic::error(&Span::default(), why)]).await
    }

    async fn plan_giving_up(
        &self,
        stack: &StackRecord,
        intent: &Intent,
        reasons: Vec<Diagnostic>,
    ) -> Result<Plan, EngineError> {
        let mut context = self.context(&stack.key, Some(stack), &stack.project_id).await?;
        context.operation = intent.operation.clone();
        Ok(Plan::new(&context, Some(stack), intent, Work::GiveUp(reasons)))
    }

    async fn plan_anew(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
        request: &Request,
        intent: &Intent,
    ) -> Result<Plan, EngineError> {
        let plan = self.plan_intent(key, stack, request, intent, &Hindsight::default()).await?;
        let moves = prepare::moves_to_repeat(&plan);
        let reprieved = prepare::reprieved(&plan, &moves);
        let hindsight = Hindsight { reprieved, moves, ..Hindsight::default() };
        let plan = match hindsight == Hindsight::default() {
            true => plan,
            false => self.plan_intent(key, stack, request, intent, &hindsight).await?,
        };
        // That was a survey of the whole stack, if only a part is asked for.
        let Some(extent) = plan.operation.extent else { return Ok(plan) };
        let mut intent = intent.clone();
        intent.operation.extent = Some(extent);
        let part = self.plan_intent(key, stack, request, &intent, &hindsight).await?;
        // A rename is one even if its new name is left out.
        let mut losses = plan.losses;
        losses.retain(|loss| part.operation.reaches(loss.address()));
        Ok(Plan { losses, casualties: plan.casualties, ..part })
    }
}

fn reasons_to_give_up(action: Action, error: EngineError) -> Vec<Diagnostic> {
    let what = match action {
        Action::Rollback => "could not roll back",
        _ => "it was interrupted, and could not be resumed",
    };
    let mut reasons = vec![Diagnostic::error(&Span::default(), format!("{what}: {error}"))];
    if let EngineError::Invalid(diagnostics) = error {
        reasons.extend(diagnostics.into_iter().filter(Diagnostic::is_error));
    }
    reasons
}
