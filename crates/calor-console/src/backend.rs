use async_trait::async_trait;
use calor_engine::{Change, Engine, Look, Plan, StackId, StackRecord};
use calor_source::Source;

use crate::Result;

/// What one user can see and do. Each stack that it is handed came from [`Backend::stack`].
#[async_trait]
pub trait Backend: Send + Sync {
    fn user(&self) -> User;

    /// For reading records and templates. It needs no cloud.
    fn engine(&self) -> Engine;

    /// The most bytes in a request.
    fn upload_limit(&self) -> usize;

    async fn stacks(&self) -> Result<Vec<StackRecord>>;

    /// None if it is out of reach.
    async fn stack(&self, id: &str) -> Result<Option<StackRecord>>;

    /// Its cloud or project, as the user knows it.
    fn place(&self, stack: &StackRecord) -> String;

    /// Whether its operation has stopped half way, and nothing will take it up.
    async fn is_interrupted(&self, stack: &StackRecord) -> Result<bool>;

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>>;

    async fn plan(&self, deploy_request: &DeployRequest) -> Result<Plan>;

    /// Returns once the start is recorded.
    async fn start(&self, deploy_request: DeployRequest) -> Result<StackId>;
}

pub struct User {
    pub name: String,
    /// The project and role, or the cloud.
    pub scope: String,
    pub may_change: bool,
}

/// A stack to create or update.
pub struct DeployRequest {
    pub name: String,
    /// None for a new one.
    pub stack: Option<StackRecord>,
    pub source: Source,
    pub look: Look,
}
