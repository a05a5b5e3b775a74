use async_trait::async_trait;
use axum::http::StatusCode;
use calor_engine::{Change, Engine, Goal, OnFailure, Plan, Request, StackId, StackRecord};
use calor_model::Program;
use calor_source::Source;

use crate::{ApiError, Result};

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

    /// Whether a running operation gives way to a new one. If not, the new one is refused.
    fn takes_over(&self) -> bool;

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>>;

    async fn plan(&self, order: &Order) -> Result<Plan>;

    /// Returns once the start is recorded.
    async fn start(&self, order: Order) -> Result<StackId>;

    async fn cancel(&self, stack: &StackRecord, then: OnFailure) -> Result<()>;

    /// Fails if the user may not signal resources, or clear their hooks.
    fn admit_signal(&self) -> Result<()>;

    /// The console of the server with this id, secrets and all.
    async fn guest_log(&self, stack: &StackRecord, server: &str) -> Result<String>;

    /// None if it runs no scripts, and so takes no blueprints.
    fn errands(&self) -> Option<&dyn Errands>;
}

/// Runs operations of a blueprint. `program` is the stack's, with an errand added.
#[async_trait]
pub trait Errands: Send + Sync {
    async fn list(&self, stack: &StackRecord, program: &Program) -> Result<Vec<Change>>;

    /// Returns once the first has begun.
    async fn run(&self, stack: &StackRecord, program: Program) -> Result<()>;
}

pub struct User {
    pub name: String,
    /// The project and role, or the cloud.
    pub scope: String,
    pub may_change: bool,
}

/// An operation to plan or to start.
pub struct Order {
    pub name: String,
    /// None for a new one.
    pub stack: Option<StackRecord>,
    pub request: Request,
    /// The source that is the request's goal, if one is.
    pub source: Option<Source>,
}

/// What [`Backend::stack`] answers for a stack that it once had, and keeps nothing of.
pub fn deleted(name: &str) -> ApiError {
    ApiError::new(StatusCode::GONE, "EntityNotFound", format!("Stack `{name}` has been deleted."))
}

impl Order {
    pub(crate) fn on(stack: &StackRecord, request: Request) -> Self {
        Self { name: stack.key.name.clone(), stack: Some(stack.clone()), request, source: None }
    }

    /// The same, with `source` as its goal.
    pub(crate) fn towards(self, source: Source) -> Result<Self> {
        let goal = Goal::Source(serde_json::to_string(&source)?.into());
        Ok(Self { request: Request { goal, ..self.request }, source: Some(source), ..self })
    }
}
