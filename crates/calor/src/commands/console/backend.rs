//! The console's view of local state. It plans and applies as `calor up` does.

use std::sync::Arc;

use anyhow::Result;
use async_trait::async_trait;
use calor_console::{ApiError, Backend, DeployRequest, User};
use calor_engine::{
    Change, Control, Engine, EngineError, Event, Goal, Phase, Plan, Request, StackId, StackKey,
    StackQuery, StackRecord, Store,
};
use tokio::sync::{RwLock, mpsc};
use tokio_util::sync::CancellationToken;

use crate::cloud::{Choice, StackLocation};
use crate::guests::GuestOptions;
use crate::listing::Listing;
use crate::operation::Locked;
use crate::refusal::{self, Refusal};
use crate::render::hints::advised;
use crate::source::Compiler;
use crate::terminal::{self, DIM, PLAIN};
use crate::workspace::Workspace;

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
}

impl LocalBackend {
    pub(super) async fn new(workspace: Workspace<'static>, guests: GuestOptions) -> Result<Self> {
        let chosen = Listing::chosen(workspace.options).await?.map(Arc::new);
        let offline = workspace.offline_engine()?;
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

    async fn listed(&self, mut stacks: Vec<StackRecord>) -> Vec<StackRecord> {
        if let Some(listing) = &self.chosen {
            listing.retain(&mut stacks).await;
        }
        stacks
    }

    async fn location_of(&self, deploy_request: &DeployRequest) -> Result<StackLocation> {
        if let Some(stack) = &deploy_request.stack {
            self.workspace.require_key(stack).await?;
            return Ok(StackLocation::of(stack));
        }
        StackKey::check_name(&deploy_request.name).map_err(Refusal::new)?;
        self.workspace.store.require_key().await?;
        let choice = Choice::named_or_usual(self.workspace.options)?;
        choice
            .find(&deploy_request.name, &self.workspace.namesakes(&deploy_request.name).await?)
            .await
    }

    async fn preview(&self, deploy_request: &DeployRequest) -> Result<Plan> {
        let location = self.location_of(deploy_request).await?;
        let stack = self.workspace.store.stack(&location.key).await?;
        let (request, compiler) = request(deploy_request, stack.as_ref())?;
        let guests = self.guests.setup(&location, stack.as_ref())?;
        Ok(self.workspace.plan(&location, request, compiler, &guests).await?.1)
    }

    /// `started` is sent the stack's id once the start is recorded.
    async fn operate(
        self,
        deploy_request: DeployRequest,
        started: mpsc::Sender<StackId>,
    ) -> Result<()> {
        let _running = self.running.read().await;
        let locked =
            Locked::take(&self.workspace, self.location_of(&deploy_request).await?, "console")
                .await?;
        let (request, compiler) = request(&deploy_request, locked.stack.as_ref())?;
        let mut guests = self.guests.setup(&locked.location, locked.stack.as_ref())?;
        let guest_server = guests.serve(&self.workspace).await?;
        let (operation, plan) = locked.plan(request, compiler, guests, guest_server).await?;
        let name = deploy_request.name.clone();
        let observer = move |event: &Event| {
            if let Some(id) = event.stack_id() {
                terminal::say(PLAIN, format_args!("Stack `{name}`: {}", event.status));
                started.try_send(id).ok();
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

    async fn drift(&self, stack: &StackRecord) -> Result<Vec<Change>, ApiError> {
        self.workspace.require_key(stack).await.map_err(api_error)?;
        let connected =
            self.workspace.connect(&StackLocation::of(stack), Compiler::default()).await;
        let connected = connected.map_err(api_error)?;
        Ok(connected.engine.drift(&stack.key).await?)
    }

    async fn plan(&self, deploy_request: &DeployRequest) -> Result<Plan, ApiError> {
        self.preview(deploy_request).await.map_err(api_error)
    }

    async fn start(&self, deploy_request: DeployRequest) -> Result<StackId, ApiError> {
        let (sender, mut started) = mpsc::channel(1);
        let operation = tokio::spawn(self.clone().operate(deploy_request, sender));
        if let Some(id) = started.recv().await {
            return Ok(id);
        }
        Err(match operation.await {
            Ok(Err(error)) => api_error(error),
            _ => ApiError::bad("the operation did not start"),
        })
    }
}

/// What the order asks for, unless the stack as it is now, `found`, is not the one that it knew.
fn request(
    deploy_request: &DeployRequest,
    found: Option<&StackRecord>,
) -> Result<(Request, Compiler)> {
    let version = |stack: &StackRecord| (stack.id, stack.serial);
    match (deploy_request.stack.as_ref().map(version), found.map(version)) {
        (None, Some(_)) => anyhow::bail!("there is already a stack `{}`", deploy_request.name),
        (known, now) if known != now => {
            anyhow::bail!(EngineError::Stale(deploy_request.name.clone()))
        }
        _ => {}
    }
    let (compiler, text) = Compiler::with(deploy_request.source.clone())?;
    Ok((Request { look: deploy_request.look.clone(), ..Goal::Source(text).into() }, compiler))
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
