//! A caller's backend at the service, which applies the API's scope, roles and limits.

use std::sync::Arc;

use async_trait::async_trait;
use calor_api::{Access, Caller, Service};
use calor_engine::{Change, Engine, OnFailure, Plan, StackId, StackRecord};

use crate::{ApiError, Backend, Errands, Order, Result, User};

pub(crate) struct ServiceBackend {
    service: Arc<Service>,
    caller: Arc<Caller>,
    project: String,
}

impl ServiceBackend {
    pub(crate) async fn open(service: &Arc<Service>, token: Option<&str>) -> Result<Self> {
        let caller = service.caller(token).await?;
        let name = caller.session.identity().await.ok().and_then(|known| known.project_name);
        let project = name.unwrap_or_else(|| caller.project_id.clone());
        Ok(Self { service: service.clone(), caller, project })
    }
}

#[async_trait]
impl Backend for ServiceBackend {
    fn user(&self) -> User {
        User {
            name: self.caller.user_name.clone(),
            scope: format!("{} of {}", self.caller.access.name(), self.project),
            may_change: self.caller.access > Access::Reader,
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

    fn takes_over(&self) -> bool {
        true
    }

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>> {
        self.service.drift(&self.caller, stack).await
    }

    async fn plan(&self, order: &Order) -> Result<Plan> {
        let Order { name, stack, request, source } = order;
        self.service
            .preview(&self.caller, name, stack.as_ref(), source.as_ref(), request.clone())
            .await
    }

    async fn start(&self, order: Order) -> Result<StackId> {
        let Order { name, stack, request, source } = order;
        self.service.deploy(&self.caller, &name, stack.as_ref(), source.as_ref(), request).await
    }

    async fn cancel(&self, stack: &StackRecord, then: OnFailure) -> Result<()> {
        self.service.call_off(&self.caller, stack, then).await
    }

    fn admit_signal(&self) -> Result<()> {
        self.service.admit_signal(&self.caller)
    }

    /// Nova decides who may read it.
    async fn guest_log(&self, _: &StackRecord, server: &str) -> Result<String> {
        let log = calor_resources::console_log(&self.caller.session, server).await;
        log.map_err(|error| ApiError::bad(error.to_string()))
    }

    fn errands(&self) -> Option<&dyn Errands> {
        None
    }
}
