//! The console's view of local state. It plans and applies as `calor up` does.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use calor_console::{ApiError, Backend, Errands, Order, User};
use calor_engine::{
    Change, Control, Engine, EngineError, Event, Goal, OnFailure, Phase, Plan, StackId, StackKey,
    StackQuery, StackRecord, Store,
};
use calor_model::Program;
use parking_lot::Mutex;
use tokio::sync::{RwLock, mpsc};
use tokio_util::sync::CancellationToken;

use crate::cloud::{Choice, StackLocation};
use crate::embedded;
use crate::guests::{GuestOptions, Setup};
use crate::listing::Listing;
use crate::operation::Locked;
use crate::project::require_target;
use crate::refusal::{self, Refusal};
use crate::render::diagnostics;
use crate::render::hints::advised;
use crate::source::{Compiler, declared_cloud};
use crate::terminal::{self, DIM, PLAIN};
use crate::workspace::{Connected, Workspace};

const UPLOAD_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct LocalBackend {
    workspace: Arc<Workspace<'static>>,
    guests: Arc<GuestOptions>,
    /// The cloud that options or variables name. With none, every stack is listed.
    chosen: Option<Arc<Listing>>,
    offline: Engine,
    interrupt: CancellationToken,
    /// Each running operation holds it for reading.
    running: Arc<RwLock<()>>,
    /// Of each stack that has been seen, as the state keeps nothing of one that is deleted.
    names: Arc<Mutex<HashMap<StackId, String>>>,
}

impl LocalBackend {
    pub(super) async fn new(workspace: Workspace<'static>, guests: GuestOptions) -> Result<Self> {
        let chosen = Listing::chosen(workspace.options).await?.map(Arc::new);
        let offline = workspace.offline_engine()?;
        let (workspace, guests) = (workspace.into(), guests.into());
        let (interrupt, running, names) = Default::default();
        Ok(Self { workspace, guests, chosen, offline, interrupt, running, names })
    }

    /// Stops the running operations as Ctrl-C stops `calor up`.
    pub(super) async fn close(&self) {
        self.interrupt.cancel();
        if self.running.try_write().is_err() {
            terminal::say(DIM, "Recording what is in flight. Ctrl-C again exits at once.");
        }
        let _idle = self.running.write().await;
        self.workspace.store.close().await;
    }

    async fn listed(&self, mut stacks: Vec<StackRecord>) -> Vec<StackRecord> {
        if let Some(listing) = &self.chosen {
            listing.retain(&mut stacks).await;
        }
        stacks.iter().for_each(|stack| self.remember(stack.id, &stack.key.name));
        stacks
    }

    fn remember(&self, id: StackId, name: &str) {
        self.names.lock().entry(id).or_insert_with(|| name.to_owned());
    }

    async fn location_of(&self, order: &Order) -> Result<StackLocation> {
        let (workspace, options, name) = (&self.workspace, self.workspace.options, &order.name);
        if let Some(stack) = &order.stack {
            let location = StackLocation::of(stack);
            // A cancel takes no target, and a deletion no key.
            if !matches!(order.request.goal, Goal::Resume) {
                require_target(options, &location, Some(stack))?;
            }
            if !matches!(order.request.goal, Goal::Nothing) {
                workspace.require_key(stack).await?;
            }
            return Ok(location);
        }
        StackKey::check_name(name).map_err(Refusal::new)?;
        workspace.store.require_key().await?;
        let namesakes = workspace.namesakes(name).await?;
        let source = order.source.as_ref().filter(|_| !Choice::is_explicit(options));
        match source.map(declared_cloud).transpose()?.flatten() {
            Some(config) => Choice::declared(options, config).find(name, &namesakes).await,
            None => Choice::named_or_usual(options)?.find(name, &namesakes).await,
        }
    }

    async fn preview(&self, order: &Order) -> Result<Plan> {
        let location = self.location_of(order).await?;
        let stack = self.workspace.store.stack(&location.key).await?;
        let compiler = compiler_for(order, stack.as_ref())?;
        let guests = self.guests.setup(&location, stack.as_ref())?;
        Ok(self.workspace.plan(&location, order.request.clone(), compiler, &guests).await?.1)
    }

    /// `started` is sent the stack's id once the start is recorded.
    async fn operate(self, order: Order, started: mpsc::Sender<StackId>) -> Result<()> {
        let _running = self.running.read().await;
        let locked =
            Locked::take(&self.workspace, self.location_of(&order).await?, "console").await?;
        let compiler = compiler_for(&order, locked.stack.as_ref())?;
        let mut guests = self.guests.setup(&locked.location, locked.stack.as_ref())?;
        let guest_server = match order.request.goal {
            Goal::Nothing => guests.serve_deletion(&self.workspace).await,
            _ => guests.serve(&self.workspace).await?,
        };
        let Order { name, request, .. } = order;
        let (operation, plan) = locked.plan(request, compiler, guests, guest_server).await?;
        let control = self.control(move |event| {
            if let Some(id) = event.stack_id() {
                terminal::say(PLAIN, format_args!("Stack `{name}`: {}", event.status));
                started.try_send(id).ok();
            }
        });
        // The browser may have had its answer long ago.
        operation.apply(plan, control).await.map(drop).inspect_err(|it| _ = refusal::report(it))
    }

    /// `started` is sent the stack's id once a script has begun.
    async fn run_errands(
        self,
        stack: StackRecord,
        program: Program,
        started: mpsc::Sender<StackId>,
    ) -> Result<()> {
        let _running = self.running.read().await;
        let lease = self.workspace.lock(&StackLocation::of(&stack), "console").await?;
        require_unchanged(&stack, self.workspace.store.stack(&stack.key).await?.as_ref())?;
        let (engine, id) = (self.connect(&stack).await?.engine, stack.id);
        let control = self.control(move |_| _ = started.try_send(id));
        let run = engine.run_errands(&*lease, &stack.key, &program, &control);
        let outcome = calor_openstack::fenced(lease.fence(), run).await?;
        diagnostics::print(&outcome.failures);
        Ok(())
    }

    fn control(&self, observer: impl Fn(&Event) + Send + Sync + 'static) -> Control {
        let (interrupt, observer) = (self.interrupt.clone(), Arc::new(observer));
        Control { interrupt, observer: Some(observer), ..Control::default() }
    }

    async fn connect(&self, stack: &StackRecord) -> Result<Connected> {
        self.workspace.require_key(stack).await?;
        let (location, guests) = (StackLocation::of(stack), Setup::of(Some(stack)));
        self.workspace.connect_with(&location, Compiler::default(), &guests).await
    }

    async fn console_of(&self, stack: &StackRecord, server: &str) -> Result<String> {
        self.workspace.require_key(stack).await?;
        // Nova gives no log of a server that has failed, where it is most wanted.
        let folder = embedded::guests_folder(self.workspace.options)?;
        if folder.holds(server) {
            return Ok(folder.console(server)?);
        }
        let location = StackLocation::of(stack);
        let connected = self.workspace.connect(&location, Compiler::default()).await?;
        Ok(calor_resources::console_log(connected.session(), server).await?)
    }
}

#[async_trait]
impl Backend for LocalBackend {
    fn user(&self) -> User {
        let scope =
            self.chosen.as_ref().map_or("every cloud", |it| it.location.cloud_name()).to_owned();
        User { name: "Local state".to_owned(), scope, may_change: true }
    }

    fn engine(&self) -> Engine {
        self.offline.clone()
    }

    fn upload_limit(&self) -> usize {
        UPLOAD_BYTES
    }

    async fn stacks(&self) -> Result<Vec<StackRecord>, ApiError> {
        Ok(self.listed(self.offline.store.stacks().await?).await)
    }

    async fn stack(&self, id: &str) -> Result<Option<StackRecord>, ApiError> {
        let Ok(id) = id.parse() else { return Ok(None) };
        let stacks = self.offline.store.select(StackQuery::Id(id)).await?;
        if let Some(name) = self.names.lock().get(&StackId(id)).filter(|_| stacks.is_empty()) {
            return Err(calor_console::deleted(name));
        }
        Ok(self.listed(stacks).await.into_iter().find(|stack| stack.id.0 == id))
    }

    fn place(&self, stack: &StackRecord) -> String {
        match StackLocation::of(stack) {
            location if location.is_sandbox() => location.cloud_name().to_owned(),
            location => format!("{}, project {}", location.cloud_name(), location.project()),
        }
    }

    async fn is_interrupted(&self, stack: &StackRecord) -> Result<bool, ApiError> {
        Ok(stack.status.phase == Phase::InProgress
            && self.workspace.observe(stack.clone()).await.map_err(api_error)?.is_interrupted())
    }

    fn takes_over(&self) -> bool {
        false
    }

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>, ApiError> {
        self.workspace.require_key(stack).await.map_err(api_error)?;
        let connected =
            self.workspace.connect(&StackLocation::of(stack), Compiler::default()).await;
        let connected = connected.map_err(api_error)?;
        Ok(connected.engine.drift(&stack.key).await?)
    }

    async fn plan(&self, order: &Order) -> Result<Plan, ApiError> {
        self.preview(order).await.map_err(api_error)
    }

    async fn start(&self, order: Order) -> Result<StackId, ApiError> {
        let name = order.name.clone();
        let id = in_background(|started| self.clone().operate(order, started)).await?;
        self.remember(id, &name);
        Ok(id)
    }

    async fn cancel(&self, stack: &StackRecord, then: OnFailure) -> Result<(), ApiError> {
        calor_engine::cancel(&self.workspace.store, stack, then).await?;
        let now = self.workspace.observe(stack.clone()).await.map_err(api_error)?;
        if now.is_interrupted() {
            // This does what its own process would have done, had it lived to hear the cancel.
            let (name, request) = (stack.key.name.clone(), Goal::Resume.into());
            self.start(Order { name, stack: Some(now.stack), request, source: None }).await?;
        }
        Ok(())
    }

    fn admit_signal(&self) -> Result<(), ApiError> {
        Ok(())
    }

    async fn guest_log(&self, stack: &StackRecord, server: &str) -> Result<String, ApiError> {
        self.console_of(stack, server).await.map_err(api_error)
    }

    fn errands(&self) -> Option<&dyn Errands> {
        Some(self)
    }
}

#[async_trait]
impl Errands for LocalBackend {
    async fn list(&self, stack: &StackRecord, program: &Program) -> Result<Vec<Change>, ApiError> {
        let engine = self.connect(stack).await.map_err(api_error)?.engine;
        engine.plan_errands(&stack.key, program).await.map_err(|error| api_error(error.into()))
    }

    async fn run(&self, stack: &StackRecord, program: Program) -> Result<(), ApiError> {
        let work = |started| self.clone().run_errands(stack.clone(), program, started);
        in_background(work).await.map(drop)
    }
}

/// Leaves the work running once it has sent its stack's id.
async fn in_background<F>(
    work: impl FnOnce(mpsc::Sender<StackId>) -> F,
) -> Result<StackId, ApiError>
where
    F: Future<Output = Result<()>> + Send + 'static,
{
    let (sender, mut started) = mpsc::channel(1);
    let operation = tokio::spawn(work(sender));
    if let Some(id) = started.recv().await {
        return Ok(id);
    }
    Err(match operation.await {
        Ok(Err(error)) => api_error(error),
        _ => ApiError::bad("the operation did not start"),
    })
}

/// Fails if the stack as it is now, `found`, is not the one that the order knew.
fn compiler_for(order: &Order, found: Option<&StackRecord>) -> Result<Compiler> {
    match &order.stack {
        Some(known) => require_unchanged(known, found)?,
        None if found.is_some() => anyhow::bail!("there is already a stack `{}`", order.name),
        None => {}
    }
    let fresh = order.source.clone().map(Compiler::with).transpose()?;
    Ok(fresh.map(|(compiler, _)| compiler).unwrap_or_default())
}

fn require_unchanged(known: &StackRecord, found: Option<&StackRecord>) -> Result<(), EngineError> {
    let is_same = found.is_some_and(|found| (found.id, found.serial) == (known.id, known.serial));
    is_same.then_some(()).ok_or_else(|| EngineError::Stale(known.key.name.clone()))
}

/// The one user may be told everything.
fn api_error(error: anyhow::Error) -> ApiError {
    if let Some(EngineError::Invalid(diagnostics)) = error.downcast_ref()
        && let Some(mistakes) =
            ApiError::of_mistakes(&diagnostics.iter().map(advised).collect::<Vec<_>>())
    {
        return mistakes;
    }
    let hint = refusal::hint(&error).map(|hint| format!(" ({hint})")).unwrap_or_default();
    ApiError::bad(refusal::explain(&error) + &hint)
}
