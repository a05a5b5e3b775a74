//! One stack's state, and the cloud that it is built on.

use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use calor_engine::{
    Compiler, Consent, Control, Engine, EngineError, Event, Goal, Outcome, Plan, Request,
    ResourceRecord, Settings, StackKey, Store,
};
use calor_model::Program;
use calor_openstack::Session;
use calor_resources::{Callback, Callbacks, Resources};
use calor_sandbox::{Account, Options, Sandbox};
use calor_source::Source;
use parking_lot::Mutex;

use crate::store::SlowStore;
use crate::{Sabotage, SandboxTransport, State, config};

pub struct Harness {
    pub sandbox: Sandbox,
    pub store: State,
    pub key: StackKey,
    pub sabotage: Sabotage,
    /// Deployments wait for an answer, which calor otherwise gives itself.
    pub(crate) has_guests: bool,
    seeds: AtomicU64,
    events: Arc<Mutex<Vec<Event>>>,
}

/// Runs `test` on a clock that jumps ahead whenever everything waits.
pub fn simulate<T>(test: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .start_paused(true)
        .build()?
        .block_on(test)
}

/// Drops `operation` after it has been woken `steps` times, which is all that a crash does to it.
pub async fn crashing<T>(mut steps: usize, operation: impl Future<Output = T>) -> Option<T> {
    let mut operation = pin!(operation);
    std::future::poll_fn(|context| match operation.as_mut().poll(context) {
        Poll::Ready(result) => Poll::Ready(Some(result)),
        Poll::Pending if steps == 0 => Poll::Ready(None),
        Poll::Pending => {
            steps -= 1;
            Poll::Pending
        }
    })
    .await
}

/// A request for `template`. Of the `files` beside it, `environment.yaml` is its environment.
pub fn goal(template: &str, files: &[(&str, &str)]) -> Request {
    let names = files.iter().map(|(name, _)| (*name).to_owned());
    let source = Source::from_request(calor_source::Request {
        template: template.to_owned(),
        environment_files: names.filter(|name| name == "environment.yaml").collect(),
        files: files.iter().map(|(name, text)| ((*name).to_owned(), (*text).to_owned())).collect(),
        ..Default::default()
    });
    Request {
        goal: Goal::Source(serde_json::to_string(&source).unwrap_or_default().into()),
        ..Request::default()
    }
}

impl Harness {
    pub fn new(options: Options) -> Result<Self> {
        let seed = options.seed.unwrap_or_default();
        let options = Options {
            seed: Some(seed),
            latency: options.latency.max(Duration::from_millis(4)),
            ..options
        };
        Ok(Self::on(Sandbox::new(options)?, "stack", seed))
    }

    /// A stack with a state of its own, on a cloud that others may use.
    pub fn on(sandbox: Sandbox, name: &str, seed: u64) -> Self {
        let project = Account::Member.project_id().to_owned();
        let key = StackKey { name: name.to_owned(), project, ..StackKey::default() };
        Self {
            sandbox,
            store: State::default(),
            key,
            sabotage: Sabotage::None,
            has_guests: false,
            seeds: (seed << 20).into(),
            events: Arc::default(),
        }
    }

    /// How many commits operations have made so far.
    pub fn commits(&self) -> usize {
        self.store.commits()
    }

    pub fn session(&self) -> Result<Session> {
        let config = config(&self.sandbox, Account::Member)?;
        Ok(Session::with_transport(
            config,
            Arc::new(SandboxTransport(self.sandbox.clone())),
            self.next_seed(),
        ))
    }

    /// As a new process would have it: nothing is cached.
    pub fn engine(&self) -> Result<Engine> {
        Ok(Engine {
            store: Arc::new(SlowStore {
                inner: self.store.clone(),
                sabotage: self.sabotage,
                events: self.events.clone(),
            }),
            compiler: Arc::new(Hot),
            catalog: Arc::new(Resources::with_callbacks(self.session()?, self.callbacks())),
            settings: Settings {
                late_request_window: Duration::from_secs(2),
                seed: Some(self.next_seed()),
                ..Settings::default()
            },
        })
    }

    pub async fn plan(&self, request: Request) -> Result<Plan> {
        // Histories name the members to remove at random.
        let request = Request { tolerates_lapses: true, ..request };
        self.engine()?.plan(&self.key, request).await.map_err(explained)
    }

    pub async fn apply(&self, mut plan: Plan, control: &Control) -> Result<Outcome> {
        if self.sabotage == Sabotage::NoGate {
            plan.operation.consent = Consent::Everything;
        }
        let engine = self.engine()?;
        let lease = engine.store.lock(&self.key, "a test").await?;
        engine.apply(&*lease, plan, control).await.map_err(explained)
    }

    /// Plans and applies. The operation may fail.
    pub async fn attempt(&self, request: Request, control: &Control) -> Result<Outcome> {
        self.apply(self.plan(request).await?, control).await
    }

    /// Plans and applies. The operation must succeed.
    pub async fn up(&self, request: Request) -> Result<Outcome> {
        succeeded(self.attempt(request, &Control::default()).await?)
    }

    pub async fn down(&self) -> Result<()> {
        if self.store.stack(&self.key).await?.is_some() {
            self.up(Request { goal: Goal::Nothing, ..Request::default() }).await?;
        }
        Ok(())
    }

    pub async fn records(&self) -> Result<Vec<ResourceRecord>> {
        match self.store.stack(&self.key).await? {
            Some(stack) => Ok(self.store.resources(stack.id).await?),
            None => Ok(Vec::new()),
        }
    }

    pub async fn events(&self) -> Result<Vec<Event>> {
        let stack = self.store.stack(&self.key).await?.context("there is no stack")?;
        Ok(self.store.events(stack.id, 0, usize::MAX).await?)
    }

    /// The physical id of the resource at `address`.
    pub async fn id(&self, address: &str) -> Result<String> {
        let is_it =
            |record: &ResourceRecord| record.address.as_str() == address && !record.superseded;
        let record = self.records().await?.into_iter().find(is_it);
        record
            .and_then(|record| record.physical_id)
            .with_context(|| format!("`{address}` has no id"))
    }

    pub async fn stack(&self) -> Result<Option<calor_engine::StackRecord>> {
        Ok(self.store.stack(&self.key).await?)
    }

    /// Those that were committed since the last call, though the stack may be gone.
    pub(crate) fn take_events(&self) -> Vec<Event> {
        std::mem::take(&mut self.events.lock())
    }

    pub(crate) fn callbacks(&self) -> Callbacks {
        let callback = Some(Callback::Endpoint("http://simulated.invalid".to_owned()));
        Callbacks {
            callback,
            simulated: !self.has_guests,
            avoid_swift: true,
            ..Callbacks::default()
        }
    }

    fn next_seed(&self) -> u64 {
        self.seeds.fetch_add(1, Ordering::Relaxed)
    }
}

pub(crate) fn succeeded(outcome: Outcome) -> Result<Outcome> {
    let failures: Vec<String> = outcome.failures.iter().map(ToString::to_string).collect();
    ensure!(outcome.succeeded(), "{}: {}", outcome.stack.status, failures.join("; "));
    Ok(outcome)
}

pub(crate) fn explained(error: EngineError) -> anyhow::Error {
    match error {
        EngineError::Invalid(diagnostics) => {
            let errors = diagnostics.iter().filter(|diagnostic| diagnostic.is_error());
            anyhow!("{}", errors.map(ToString::to_string).collect::<Vec<_>>().join("\n"))
        }
        other => other.into(),
    }
}

struct Hot;

impl Compiler for Hot {
    fn compile(&self, source: &str) -> Result<Program, String> {
        let source = Source::from_stored(source).map_err(|error| error.to_string())?;
        Ok(calor_hot::compile(&source, calor_hot::Purpose::Deploy))
    }
}
