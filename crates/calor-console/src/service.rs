//! A caller's backend at the service, which applies the API's scope, roles and limits.

use std::sync::Arc;

use async_trait::async_trait;
use calor_api::{Access, Caller, Service};
use calor_engine::{Change, Engine, Plan, StackId, StackRecord};

use crate::{Backend, DeployRequest, Result, User};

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

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>> {
        self.service.drift(&self.caller, stack).await
    }

    async fn plan(&self, deploy_request: &DeployRequest) -> Result<Plan> {
        self.service
            .preview(
                &self.caller,
                &deploy_request.name,
                deploy_request.stack.as_ref(),
                &deploy_request.source,
                deploy_request.look.clone(),
            )
            .await
    }

    async fn start(&self, deploy_request: DeployRequest) -> Result<StackId> {
        self.service
            .deploy(
                &self.caller,
                &deploy_request.name,
                deploy_request.stack.as_ref(),
                &deploy_request.source,
                deploy_request.look.clone(),
            )
            .await
    }
}
