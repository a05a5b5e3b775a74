//! In whose name a stack is worked on.

use calor_engine::{Engine, StackRecord};
use calor_openstack::Session;

use super::delegation::Delegation;
use super::{Caller, Service, StackMetadata};
use crate::error::{ApiError, Result};

pub(super) struct Actor {
    pub session: Session,
    /// None for the caller, who has yet to delegate.
    pub delegation: Option<Delegation>,
}

impl Actor {
    pub(super) fn of(caller: &Caller) -> Self {
        Self { session: caller.session.clone(), delegation: None }
    }
}

impl Service {
    pub(crate) async fn engine_for(
        &self,
        caller: &Caller,
        stack: Option<&StackRecord>,
    ) -> Result<Engine> {
        let project_id = stack.map_or(&caller.project_id, |stack| &stack.project_id);
        Ok(self.engine(project_id, Some(&self.actor(caller, stack).await?.session)))
    }

    /// An administrator works on another project's stack as its last user, or what is made would
    /// land in the administrator's project.
    pub(super) async fn actor(
        &self,
        caller: &Caller,
        stack: Option<&StackRecord>,
    ) -> Result<Actor> {
        match stack.filter(|stack| !caller.is_in(&stack.project_id)) {
            Some(stack) => self.last_user(stack).await?.ok_or_else(|| no_trust("")),
            None => Ok(Actor::of(caller)),
        }
    }

    /// With no such user, an administrator deletes by its own token.
    pub(super) async fn remover(
        &self,
        caller: &Caller,
        stack: &StackRecord,
        leaves_resources: bool,
    ) -> Result<Actor> {
        if caller.is_in(&stack.project_id) {
            return Ok(Actor::of(caller));
        }
        if let Some(actor) = self.last_user(stack).await? {
            return Ok(actor);
        }
        if caller.is_system && !leaves_resources {
            return Err(no_trust(" or an administrator's of any project"));
        }
        // In another project it would be missed, or something of the same name taken for it.
        let records = self.store.resources(stack.id).await?;
        let mut records = records.iter().filter(|_| !leaves_resources);
        match records
            .find(|it| it.is_requested() || calor_resources::needs_own_project(&it.implementation))
        {
            Some(record) => Err(no_trust(&format!(" to find `{}`", record.address))),
            None => Ok(Actor { delegation: Some(caller.lend_token().await?), ..Actor::of(caller) }),
        }
    }

    /// None if the stack has nothing left that works.
    pub(super) async fn last_user(&self, stack: &StackRecord) -> Result<Option<Actor>> {
        let metadata = StackMetadata::of(stack);
        let delegation = match metadata.standing() {
            None | Some(Delegation::Inherited(_))
                if metadata.is_imported && self.keystone.takes_trusts() =>
            {
                self.keystone.inherit(&stack.project_id, metadata.owner.as_deref()).await?
            }
            standing => standing,
        };
        let Some(delegation) = delegation else { return Ok(None) };
        let Some(session) = self.keystone.working_session(&delegation).await? else {
            return Ok(None);
        };
        // An administrator's token, lent for a deletion, is for nothing else.
        let is_of_project = session.project_id().await.is_ok_and(|id| id == stack.project_id);
        Ok(is_of_project.then_some(Actor { session, delegation: Some(delegation) }))
    }
}

/// `more` goes on from the token that it takes.
pub(super) fn no_trust(more: &str) -> ApiError {
    ApiError::forbidden(format!(
        "the stack has no trust that works, so it takes a token of its own project{more}"
    ))
}
