//! Creates and updates from a source that came in no API request, under the API's rules.

use std::sync::Arc;

use calor_engine::{Change, Engine, Goal, Look, Plan, Request, StackId, StackRecord};
use calor_model::Value;
use calor_source::Source;

use super::request::{new_name, stored, with_options};
use crate::error::Result;
use crate::service::{Access, Caller, Order, Service, Stack, StackMetadata, plan};

impl Service {
    /// What [`Service::deploy`] would do.
    pub async fn preview(
        &self,
        caller: &Caller,
        name: &str,
        stack: Option<&StackRecord>,
        source: &Source,
        look: Look,
    ) -> Result<Plan> {
        let action = if stack.is_some() { "stacks:preview_update" } else { "stacks:preview" };
        self.settings.policy.require(caller, action)?;
        let engine = self.engine_of_member(caller, stack).await?;
        let order = self.order_for(caller, name, stack, source, look).await?;
        plan(&engine, &order.key, order.request).await
    }

    /// Starts to update `stack`, which must be in the caller's reach, or else to create `name`.
    pub async fn deploy(
        self: &Arc<Self>,
        caller: &Caller,
        name: &str,
        stack: Option<&StackRecord>,
        source: &Source,
        look: Look,
    ) -> Result<StackId> {
        caller.require(Access::Member)?;
        let action = if stack.is_some() { "stacks:update" } else { "stacks:create" };
        self.settings.policy.require(caller, action)?;
        self.start(caller, self.order_for(caller, name, stack, source, look).await?).await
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
        source: &Source,
        look: Look,
    ) -> Result<Order<'a>> {
        let (body, project_id) = (Value::map([("stack_name", name)]), &caller.project_id);
        let request = Request { look, ..Goal::Source(stored(source)?).into() };
        let order = if let Some(stack) = stack {
            Stack::new(stack.clone()).changeable()?;
            Order::on(stack, request)
        } else {
            let key = self.unused_key(project_id, new_name(&body)?).await?;
            let metadata =
                StackMetadata { owner: Some(caller.user_name.clone()), ..StackMetadata::default() };
            Order { key, stack, request, metadata }
        };
        Ok(Order { metadata: with_options(order.metadata, &body, source)?, ..order })
    }
}
