//! A caller's desk at the service, which applies the API's scope, roles and limits.

use std::sync::Arc;

use async_trait::async_trait;
use calor_api::{Caller, Role, Service};
use calor_engine::{Change, Engine, Plan, StackId, StackRecord};

use crate::{Desk, Order, Result, Visitor};

pub(crate) struct ServiceDesk {
    service: Arc<Service>,
    caller: Arc<Caller>,
    project: String,
}

impl ServiceDesk {
    pub(crate) async fn open(service: &Arc<Service>, token: Option<&str>) -> Result<Self> {
        let caller = service.caller(token).await?;
        let name = caller.session.identity().await.ok().and_then(|known| known.project_name);
        let project = name.unwrap_or_else(|| caller.project_id.clone());
        Ok(Self { service: service.clone(), caller, project })
    }
}

#[async_trait]
impl Desk for ServiceDesk {
    fn visitor(&self) -> Visitor {
        Visitor {
            name: self.caller.user_name.clone(),
            scope: format!("{} of {}", self.caller.role.name(), self.project),
            may_change: self.caller.role > Role::Reader,
        }
    }

    fn engine(&self) -> Engine {
        self.service.offline_engine()
    }

    fn upload_limit(&self) -> usize {
        self.service.settings().body_limit(&self.caller.project_id)
    }

    async fn stacks(&self) -> Result<Vec<StackRecord>> {
        self.service.listed_for(&self.caller).await
    }

    async fn stack(&self, id: &str) -> Result<Option<StackRecord>> {
        self.service.top_stack(&self.caller, id).await
    }

    fn place(&self, stack: &StackRecord) -> String {
        let is_own = stack.project_id == self.caller.project_id;
        format!("project {}", if is_own { &self.project } else { &stack.project_id })
    }

    /// The service resumes what it finds unfinished.
    async fn is_interrupted(&self, _: &StackRecord) -> Result<bool> {
        Ok(false)
    }

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>> {
        self.service.drift(&self.caller, stack).await
    }

    async fn plan(&self, order: &Order) -> Result<Plan> {
        self.service.preview(&self.caller, &order.name, order.stack.as_ref(), &order.source).await
    }

    async fn start(&self, order: Order) -> Result<StackId> {
        self.service.deploy(&self.caller, &order.name, order.stack.as_ref(), &order.source).await
    }
}
