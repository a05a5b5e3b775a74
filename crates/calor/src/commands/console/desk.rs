//! The console's view of local state. It plans and applies as `calor up` does.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use calor_console::{Desk, Fault, Order, Visitor};
use calor_engine::{
    Change, Control, Engine, EngineError, Event, Goal, Phase, Plan, Request, StackId, StackKey,
    StackQuery, StackRecord, Store,
};
use calor_resources::Resources;
use calor_scripts::Operations;
use tokio::sync::{RwLock, mpsc};
use tokio_util::sync::CancellationToken;

use crate::cloud::{Choice, Place};
use crate::guests::GuestOptions;
use crate::operation::Locked;
use crate::refusal::{self, Refusal};
use crate::source::Compiler;
use crate::terminal::{self, DIM, PLAIN};
use crate::workspace::Workspace;

const UPLOAD_BYTES: usize = 64 << 20;

#[derive(Clone)]
pub(super) struct LocalDesk {
    workspace: Arc<Workspace<'static>>,
    guests: Arc<GuestOptions>,
    /// The cloud that options or variables name. With none, every stack is listed.
    chosen: Option<Place>,
    offline: Engine,
    interrupt: CancellationToken,
    /// Each running operation holds it for reading.
    running: Arc<RwLock<()>>,
}

impl LocalDesk {
    pub(super) async fn new(workspace: Workspace<'static>, guests: GuestOptions) -> Result<Self> {
        let chosen = match Choice::named(workspace.options)? {
            Some(choice) => Some(choice.place("").await?),
            None => None,
        };
        let machine = workspace.options.machine(true)?;
        let offline = Engine {
            store: Arc::new(workspace.store.clone()),
            compiler: Arc::new(Compiler::default()),
            catalog: Arc::new(Operations::new(Arc::new(Resources::offline()), machine)),
            settings: calor_engine::Settings::default(),
        };
        let (workspace, guests) = (workspace.into(), guests.into());
        let (interrupt, running) = Default::default();
        Ok(Self { workspace, guests, chosen, offline, interrupt, running })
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

    fn lists(&self, stack: &StackRecord) -> bool {
        self.chosen.as_ref().is_none_or(|place| place.holds(stack))
    }

    async fn place_of(&self, order: &Order) -> Result<Place> {
        if let Some(stack) = &order.stack {
            self.workspace.require_key(stack).await?;
            return Ok(Place::of(stack));
        }
        StackKey::check_name(&order.name).map_err(Refusal::new)?;
        let choice = Choice::named_or_usual(self.workspace.options)?;
        choice.find(&order.name, &self.workspace.namesakes(&order.name).await?).await
    }

    async fn preview(&self, order: &Order) -> Result<Plan> {
        let place = self.place_of(order).await?;
        let stack = self.workspace.store.stack(&place.key).await?;
        let (request, compiler) = request(order, stack.as_ref())?;
        let guests = self.guests.setup(&place, stack.as_ref())?;
        Ok(self.workspace.plan(&place, request, compiler, &guests).await?.1)
    }

    /// `started` is sent the stack's id once the start is recorded.
    async fn operate(self, order: Order, started: mpsc::Sender<StackId>) -> Result<()> {
        let _running = self.running.read().await;
        let locked = Locked::take(&self.workspace, self.place_of(&order).await?, "console").await?;
        let (request, compiler) = request(&order, locked.stack.as_ref())?;
        let mut guests = self.guests.setup(&locked.place, locked.stack.as_ref())?;
        let endpoints = guests.serve(&self.workspace.store).await?;
        let (operation, plan) = locked.plan(request, compiler, guests, endpoints).await?;
        let name = order.name.clone();
        let observer = move |event: &Event| {
            let id = event.physical_id.as_ref().filter(|_| event.address.is_none());
            if let Some(id) = id.and_then(|id| id.parse().ok()) {
                terminal::say(PLAIN, format_args!("Stack `{name}`: {}", event.status));
                started.try_send(StackId(id)).ok();
            }
        };
        let control = Control {
            interrupt: self.interrupt.clone(),
            observer: Some(Arc::new(observer)),
            ..Control::default()
        };
        // The browser may have had its answer long ago.
        operation.apply(plan, control).await.map(drop).inspect_err(|it| _ = refusal::report(it))
    }
}

#[async_trait]
impl Desk for LocalDesk {
    fn visitor(&self) -> Visitor {
        let scope = self.chosen.as_ref().map_or("every cloud", Place::cloud_name).to_owned();
        Visitor { name: "Local state".to_owned(), scope, may_change: true }
    }

    fn engine(&self) -> Engine {
        self.offline.clone()
    }

    fn upload_limit(&self) -> usize {
        UPLOAD_BYTES
    }

    async fn stacks(&self) -> Result<Vec<StackRecord>, Fault> {
        let mut stacks = self.offline.store.stacks().await?;
        stacks.retain(|stack| self.lists(stack));
        Ok(stacks)
    }

    async fn stack(&self, id: &str) -> Result<Option<StackRecord>, Fault> {
        let Ok(id) = id.parse() else { return Ok(None) };
        let stacks = self.offline.store.select(StackQuery::Id(id)).await?;
        Ok(stacks.into_iter().find(|stack| stack.id.0 == id && self.lists(stack)))
    }

    fn place(&self, stack: &StackRecord) -> String {
        match Place::of(stack) {
            place if place.is_sandbox() => place.cloud_name().to_owned(),
            place => format!("{}, project {}", place.cloud_name(), stack.key.project),
        }
    }

    async fn is_interrupted(&self, stack: &StackRecord) -> Result<bool, Fault> {
        Ok(stack.status.phase == Phase::InProgress
            && self.workspace.observe(stack.clone()).await.map_err(fault)?.is_interrupted())
    }

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>, Fault> {
        self.workspace.require_key(stack).await.map_err(fault)?;
        let connected = self.workspace.connect(&Place::of(stack), Compiler::default()).await;
        let connected = connected.map_err(fault)?;
        Ok(connected.engine.drift(&stack.key).await?)
    }

    async fn plan(&self, order: &Order) -> Result<Plan, Fault> {
        self.preview(order).await.map_err(fault)
    }

    async fn start(&self, order: Order) -> Result<StackId, Fault> {
        let (sender, mut started) = mpsc::channel(1);
        let operation = tokio::spawn(self.clone().operate(order, sender));
        if let Some(id) = started.recv().await {
            return Ok(id);
        }
        Err(match operation.await {
            Ok(Err(error)) => fault(error),
            _ => Fault::bad("the operation did not start"),
        })
    }
}

/// What the order asks for, unless the stack as it is now, `found`, is not the one that it knew.
fn request(order: &Order, found: Option<&StackRecord>) -> Result<(Request, Compiler)> {
    let version = |stack: &StackRecord| (stack.id, stack.serial);
    match (order.stack.as_ref().map(version), found.map(version)) {
        (None, Some(_)) => anyhow::bail!("there is already a stack `{}`", order.name),
        (known, now) if known != now => anyhow::bail!(EngineError::Stale(order.name.clone())),
        _ => {}
    }
    let (compiler, text) = Compiler::with(order.source.clone())?;
    Ok((Request { goal: Goal::Source(text), ..Request::default() }, compiler))
}

/// The one user may be told everything.
fn fault(error: anyhow::Error) -> Fault {
    if let Some(EngineError::Invalid(diagnostics)) = error.downcast_ref()
        && let Some(mistakes) = Fault::of_mistakes(diagnostics)
    {
        return mistakes;
    }
    let hint = refusal::hint(&error).map(|hint| format!(" ({hint})")).unwrap_or_default();
    Fault::bad(format!("{error:#}{hint}"))
}
