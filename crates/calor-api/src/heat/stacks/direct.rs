//! Operations that came in no API request, under the API's rules.

use std::sync::Arc;

use calor_engine::{
    Change, Engine, Goal, OnFailure, Plan, Request, StackAction, StackId, StackRecord,
};
use calor_model::Value;
use calor_source::Source;

use super::request::{new_name, with_options};
use crate::error::Result;
use crate::service::{Access, Caller, Order, Service, Stack, StackMetadata, plan};

impl Service {
    /// What [`Service::deploy`] would do.
    pub async fn preview(
        &self,
        caller: &Caller,
        name: &str,
        stack: Option<&StackRecord>,
        source: Option<&Source>,
        request: Request,
    ) -> Result<Plan> {
        let action = match (stack, &request.goal) {
            (None, _) => "stacks:preview",
            (_, Goal::Nothing) => "stacks:delete",
            _ => "stacks:preview_update",
        };
        self.settings.policy.require(caller, action)?;
        let engine = self.engine_of_member(caller, stack).await?;
        let order = self.order_for(caller, name, stack, source, request).await?;
        plan(&engine, &order.key, order.request).await
    }

    /// Starts an operation on `stack`, which must be in the caller's reach, or else creates `name`.
    /// `source` is the request's goal, if one is.
    pub async fn deploy(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        stack: Option<&StackRecord>,
        source: Option<&Source>,
        request: Request,
    ) -> Result<StackId> {
        caller.require(Access::Member)?;
        let action = match (stack, &request.goal) {
            (None, _) => "stacks:create",
            (_, Goal::Nothing) => "stacks:delete",
            (_, Goal::Action(StackAction::Resume)) => "actions:resume",
            _ => "stacks:update",
        };
        self.settings.policy.require(caller, action)?;
        self.start(caller, self.order_for(caller, name, stack, source, request).await?).await
    }

    /// Cancels the operation of `stack`, which must be in the caller's reach.
    pub async fn call_off(
        self: &Arc<Self>,
        caller: &Caller,
        stack: &StackRecord,
        then: OnFailure,
    ) -> Result<()> {
        caller.require(Access::Member)?;
        let action = match then {
            OnFailure::RollBack => "actions:cancel_update",
            OnFailure::Stop => "actions:cancel_without_rollback",
        };
        self.settings.policy.require(caller, action)?;
        self.cancel(caller, Stack::new(stack.clone()).changeable()?, then).await
    }

    pub fn admit_signal(&self, caller: &Caller) -> Result<()> {
        caller.require(Access::Member)?;
        self.settings.policy.require(caller, "resource:signal")
    }

    /// `stack` must be in the caller's reach.
    pub async fn drift(&self, caller: &Caller, stack: &StackRecord) -> Result<Vec<Change>> {
        Stack::new(stack.clone()).changeable()?;
        Ok(self.engine_of_member(caller, Some(stack)).await?.drift(&stack.key).await?)
    }

    async fn engine_of_member(
        &self,
        caller: &Caller,
        stack: Option<&StackRecord>,
    ) -> Result<Engine> {
        caller.require(Access::Member)?;
        self.engine_for(caller, stack).await
    }

    async fn order_for<'a>(
        &self,
        caller: &Caller,
        name: &str,
        stack: Option<&'a StackRecord>,
        source: Option<&Source>,
        request: Request,
    ) -> Result<Order<'a>> {
        let (body, project_id) = (Value::map([("stack_name", name)]), &caller.project_id);
        let order = if let Some(stack) = stack {
            Stack::new(stack.clone()).changeable()?;
            Order::on(stack, request)
        } else {
            let key = self.unused_key(project_id, new_name(&body)?).await?;
            let metadata =
                StackMetadata { owner: Some(caller.user_name.clone()), ..StackMetadata::default() };
            Order { key, stack, request, metadata }
        };
        let Some(source) = source else { return Ok(order) };
        Ok(Order { metadata: with_options(order.metadata, &body, source)?, ..order })
    }
}
