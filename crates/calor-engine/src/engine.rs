use std::sync::Arc;
use std::time::Duration;

use crate::budget::Budget;
use crate::error::EngineError;
use calor_core::{Catalog, StackKey, StackRecord, Store, StoreError};
use calor_model::Program;

/// Runs operations on the stacks of one cloud and project.
#[derive(Clone)]
pub struct Engine {
    pub store: Arc<dyn Store>,
    pub compiler: Arc<dyn Compiler>,
    pub catalog: Arc<dyn Catalog>,
    pub settings: Settings,
}

/// Turns a stack's source, which the engine stores as opaque text, into a program.
pub trait Compiler: Send + Sync {
    /// Mistakes in the templates belong in the program; an error means the text is no source at all.
    fn compile(&self, source: &str) -> Result<Program, String>;
}

#[derive(Clone, Debug)]
pub struct Settings {
    /// How long a request that got no answer is waited for. A create is sent again only after its
    /// marker has failed to show for this long.
    pub late_request_window: Duration,
    /// A request that has not taken effect after this long never will. Until an operation has
    /// looked for it that late, each one that changes the stack looks again.
    pub late_request_limit: Duration,
    /// How long work in flight may go on once another resource has failed.
    pub failure_grace: Duration,
    pub budget: Budget,
    /// Makes ids repeatable. Only for simulations: each operation needs another seed.
    pub seed: Option<u64>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            late_request_window: Duration::from_secs(15),
            late_request_limit: Duration::from_secs(3600),
            failure_grace: Duration::from_secs(10),
            budget: Budget::default(),
            seed: None,
        }
    }
}

pub(crate) async fn existing(
    store: &dyn Store,
    key: &StackKey,
) -> Result<StackRecord, EngineError> {
    store.stack(key).await?.ok_or_else(|| EngineError::NoStack(key.name.clone()))
}

/// A damaged source differs from any, so giving the template again makes a new revision.
pub(crate) async fn is_current_source(
    store: &dyn Store,
    stack: &StackRecord,
    source: &str,
) -> Result<bool, StoreError> {
    match store.source(stack.id, stack.revision).await {
        Err(StoreError::Damaged { .. }) => Ok(false),
        stored => Ok(stored?.as_deref() == Some(source)),
    }
}
