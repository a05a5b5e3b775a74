use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use calor_model::{Address, Diagnostic, Program, Value};
use tokio_util::sync::CancellationToken;

use crate::context::Context;
use crate::ledger::Ledger;
use crate::{
    Catalog, Change, Event, Failure, Lease, Plan, StackId, StackKey, StackRecord, Store, StoreError,
};
use crate::{apply, plan, survey};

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
    /// How long a request that got no answer may still take effect. A create is sent again only
    /// after its marker has failed to show for this long.
    pub late_request_window: Duration,
    /// How long work in flight may go on once another resource has failed.
    pub failure_grace: Duration,
    /// Makes ids repeatable. Only for simulations: each operation needs another seed.
    pub seed: Option<u64>,
}

/// What to plan.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub goal: Goal,
    /// Read every resource from the cloud first, and repair what has drifted.
    pub refresh: bool,
    /// Replace these resources, and all inside them, even if nothing has changed.
    pub replace: Vec<Address>,
    /// Take in the existing resource with this physical id instead of creating one.
    pub imports: BTreeMap<Address, String>,
    /// Create a stack though the cloud holds resources marked with its name.
    pub allow_twin: bool,
    /// What resources that exist only in their records inherit from an earlier stack. See
    /// [`Engine::prepare_adoption`] for a whole stack, with nothing run again.
    pub inherited: BTreeMap<Address, Inherited>,
    /// A change that a resource does not allow fails when it is reached, and not the plan.
    pub defer_refusals: bool,
    /// Refuse to delete what was moved since the last update, as the goal's template predates it.
    pub keep_moved: bool,
    /// Leave in the cloud whatever would be deleted.
    pub retain: bool,
    /// What to call the operation, if it is not plainly a create, an update or a delete.
    pub action: Option<crate::Action>,
    /// Done to every resource once the goal is reached.
    pub visit: Option<crate::Visit>,
    /// The operation is there to resize one group.
    pub resize: Option<Resize>,
}

/// Outside the group, what reads it follows it as far as that destroys nothing. No hook there pauses.
#[derive(Clone, Debug)]
pub struct Resize {
    pub group: Address,
    /// The group's new `data`, committed with the start of the operation, and the event that says
    /// why. An operation that is resumed has none.
    pub order: Option<(Value, String)>,
}

/// A resource's identity and notes in an earlier stack.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub struct Inherited {
    pub physical_id: String,
    pub data: Value,
}

/// What a stack should become.
#[derive(Clone, Debug, Default)]
pub enum Goal {
    Source(Arc<str>),
    /// The source that the stack was last heading for.
    #[default]
    Stored,
    Revision(u32),
    /// Nothing: the stack is deleted.
    Nothing,
}

/// Hears each event as it happens.
pub type Observer = Arc<dyn Fn(&Event) + Send + Sync>;

/// How to run an operation.
#[derive(Clone)]
pub struct Control {
    pub timeout: Duration,
    /// If the operation fails, return to the last revision that was complete, or to nothing.
    pub rollback: bool,
    /// When cancelled, nothing more is started, what is in flight is recorded and `apply` returns.
    pub interrupt: CancellationToken,
    pub observer: Option<Observer>,
    /// Replaces [`StackRecord::settings`].
    pub settings: Option<Value>,
    /// A deleted stack keeps its record and its history, and gives up only its name.
    pub keep_deleted: bool,
}

/// How an operation ended.
#[derive(Debug)]
pub struct Outcome {
    pub stack: StackRecord,
    /// Each resource that failed, first cause first; not those that it blocked.
    pub failures: Vec<Diagnostic>,
}

#[derive(Debug, thiserror::Error)]
pub enum EngineError {
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Cloud(Failure),
    /// A change to the record that makes no sense.
    #[error(transparent)]
    Refused(Failure),
    /// Every diagnostic, warnings included.
    #[error("the stack is not valid")]
    Invalid(Vec<Diagnostic>),
    #[error("another operation has taken over the stack")]
    Superseded,
    #[error("there is no stack `{0}`")]
    NoStack(String),
    #[error("stack `{name}` has no revision {number}")]
    NoRevision { name: String, number: u32 },
    #[error("there is no resource `{address}` in the stack")]
    NoResource { address: Address, hint: Option<String> },
    #[error("the stored source cannot be read: {0}")]
    Source(String),
    #[error("stack `{0}` has changed since the plan was made")]
    Stale(String),
    #[error("the cloud already holds resources of a stack `{name}` that this state does not know: {}", found.join(", "))]
    DuplicateStack { name: String, found: Vec<String> },
}

impl Engine {
    /// Works out what reaching the goal takes. It writes nothing, and asks the cloud only about
    /// what changes or was left unfinished.
    pub async fn plan(&self, key: &StackKey, request: Request) -> Result<Plan, EngineError> {
        // Nobody reviews the plan of a resize.
        let keep_moved = request.keep_moved
            || request.resize.as_ref().is_some_and(|resize| resize.order.is_some());
        let plan = plan::plan(self, key, request).await?;
        if keep_moved && let Some(message) = crate::undone_move(&*self.store, &plan).await? {
            let advice = "first update the stack with a template that has it";
            return Err(EngineError::Refused(Failure::new(format!("{message}: {advice}"))));
        }
        Ok(plan)
    }

    /// Carries out a plan. It destroys nothing that the plan did not announce.
    ///
    /// A resource's failure is part of the outcome. An error means that the operation could not
    /// start, or could not be recorded and stopped as if killed.
    pub async fn apply(
        &self,
        lease: &dyn Lease,
        plan: Plan,
        control: &Control,
    ) -> Result<Outcome, EngineError> {
        apply::apply(self, lease, plan, control).await
    }

    /// Compares the cloud with the record. Each change is what a repair would take.
    pub async fn drift(&self, key: &StackKey) -> Result<Vec<Change>, EngineError> {
        survey::drift(self, key).await
    }

    /// A context over the stack's records that writes nothing.
    pub(crate) async fn context(
        &self,
        key: &StackKey,
        stack: Option<&StackRecord>,
        project_id: &str,
    ) -> Result<Context, StoreError> {
        let records = match stack {
            Some(stack) => self.store.resources(stack.id).await?,
            None => Vec::new(),
        };
        let (id, ledger) = (stack.map(|stack| stack.id), Ledger::new(stack, records));
        let mut context = self.context_over(key.clone(), id, project_id, ledger);
        context.parameters = stack.map(|stack| stack.parameters.clone()).unwrap_or_default();
        Ok(context)
    }

    pub(crate) fn context_over(
        &self,
        key: StackKey,
        id: Option<StackId>,
        project_id: &str,
        ledger: Ledger,
    ) -> Context {
        let (catalog, settings) = (self.catalog.clone(), self.settings.clone());
        let mut context = Context::new(key, id, Some(project_id), catalog, settings, ledger);
        context.store = Some(self.store.clone());
        context
    }
}

impl Outcome {
    /// The goal was reached. A completed rollback is no success.
    pub fn succeeded(&self) -> bool {
        self.stack.status.is_complete() && self.stack.status.action != crate::Action::Rollback
    }
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            late_request_window: Duration::from_secs(15),
            failure_grace: Duration::from_secs(10),
            seed: None,
        }
    }
}

impl Default for Control {
    fn default() -> Self {
        Self {
            timeout: Duration::from_secs(3600),
            rollback: false,
            interrupt: CancellationToken::new(),
            observer: None,
            settings: None,
            keep_deleted: false,
        }
    }
}
