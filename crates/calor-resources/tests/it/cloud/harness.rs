//! One stack on one cloud, with a wire between them that can crash the engine.

use std::collections::{BTreeMap, BTreeSet};
use std::panic::{AssertUnwindSafe, resume_unwind};
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use bytes::Bytes;
use calor_engine::{
    Batch, Catalog, Control, Engine, EngineError, Goal, Marker, MemoryStore, Outcome, Plan,
    Request, ResourceRecord, Settings, StackKey, Store,
};
use calor_model::Value;
use calor_openstack::http;
use calor_openstack::{
    Config, Environment, HttpTransport, Service, Session, Transport, TransportError,
};
use calor_resources::Resources;
use calor_sandbox::{Account, Sandbox};
use calor_simulation::SandboxTransport;
use futures_util::FutureExt;
use serde_json::Value as Json;
use tokio::sync::Notify;

use crate::hot::Hot;

const REAL_CLOUD: &str = "CALOR_TEST_CLOUD";
const REAL_ADMIN_CLOUD: &str = "CALOR_TEST_ADMIN_CLOUD";

/// How many items of each kind the sandbox holds; empty for a real cloud.
pub(super) type Inventory = BTreeMap<String, usize>;

pub(super) struct Harness {
    pub(super) key: StackKey,
    /// For looking at the cloud, and for changing it behind the engine's back.
    pub(super) session: Session,
    store: Arc<dyn Store>,
    wire: Arc<Wire>,
    account: Account,
    /// The reasons of all events so far, those of operations that crashed included.
    said: Arc<Mutex<String>>,
}

pub(super) enum Crash {
    Never,
    /// At this write, counted from zero, before or after the cloud gets it.
    AtWrite {
        number: usize,
        arrives: bool,
    },
    /// Before the reply to the first write that has not been sent before.
    AtNewWrite,
}

struct Wire {
    sandbox: Option<Sandbox>,
    cloud: Box<dyn Transport>,
    crash: Mutex<Crash>,
    crashed: Notify,
    writes: Mutex<BTreeSet<(String, Bytes)>>,
    rewrite: Mutex<Option<Rewrite>>,
}

/// Takes a request's path and the JSON of its reply.
type Rewrite = Box<dyn Fn(&str, &mut Json) + Send>;

pub(super) fn is_real() -> bool {
    std::env::var_os(REAL_CLOUD).is_some()
}

/// Runs a test on a paused clock, unless its cloud is real.
pub(super) fn run(test: impl Future<Output = ()>) {
    let mut builder = tokio::runtime::Builder::new_current_thread();
    builder.enable_all().start_paused(!is_real());
    builder.build().unwrap().block_on(test);
}

impl Harness {
    pub(super) fn anywhere() -> Self {
        Self::anywhere_as(Account::Member).unwrap()
    }

    /// Nothing if the cloud is real and no such account on it is named.
    pub(super) fn anywhere_as(account: Account) -> Option<Self> {
        if !is_real() {
            return Some(Self::sandbox_as(account, ""));
        }
        let variable = if account == Account::Admin { REAL_ADMIN_CLOUD } else { REAL_CLOUD };
        let cloud = std::env::var(variable).ok()?;
        let config = Config::load(&Environment::of_process(), Some(&cloud)).unwrap();
        let name = format!("calor-types-{:08x}", fastrand::u32(..));
        Some(Self { account, ..Self::new(name, config, None) })
    }

    pub(super) fn sandbox(options: &str) -> Self {
        Self::sandbox_as(Account::Member, options)
    }

    pub(super) fn sandbox_as(who: Account, options: &str) -> Self {
        // `OS::Aodh::Alarm` is for the releases that have them.
        let options = format!("threshold_alarms=on,{options}");
        let sandbox = Sandbox::new(options.parse().unwrap()).unwrap();
        let config = calor_simulation::config(&sandbox, who).unwrap();
        Self { account: who, ..Self::new("demo".into(), config, Some(sandbox)) }
    }

    /// The same stack on the same cloud, with its state lost.
    pub(super) fn with_empty_store(&self) -> Self {
        Self {
            key: self.key.clone(),
            session: self.session.clone(),
            store: Arc::new(MemoryStore::default()),
            wire: self.wire.clone(),
            account: self.account,
            said: Arc::default(),
        }
    }

    /// Another stack on the same cloud, and in the same state.
    pub(super) fn neighbour(&self) -> Self {
        let key = StackKey { name: "other".into(), ..self.key.clone() };
        Self { key, store: self.store.clone(), ..self.with_empty_store() }
    }

    /// Another stack on the same cloud, whose state is kept elsewhere.
    pub(super) fn stranger(&self) -> Self {
        self.neighbour().with_empty_store()
    }

    fn new(name: String, config: Config, sandbox: Option<Sandbox>) -> Self {
        let cloud: Box<dyn Transport> = match &sandbox {
            Some(sandbox) => Box::new(SandboxTransport(sandbox.clone())),
            None => Box::new(HttpTransport::new(config.tls.clone())),
        };
        let wire = Arc::new(Wire {
            sandbox,
            cloud,
            crash: Mutex::new(Crash::Never),
            crashed: Notify::new(),
            writes: Mutex::default(),
            rewrite: Mutex::default(),
        });
        Self {
            key: StackKey { name, ..StackKey::default() },
            session: Session::with_transport(config, wire.clone(), 0),
            store: Arc::new(MemoryStore::default()),
            wire,
            account: Account::Member,
            said: Arc::default(),
        }
    }

    pub(super) fn is_sandbox(&self) -> bool {
        self.wire.sandbox.is_some()
    }

    pub(super) fn cloud(&self) -> &Sandbox {
        self.wire.sandbox.as_ref().unwrap()
    }

    /// Changes replies from now on, to play a cloud that the sandbox does not resemble.
    pub(super) fn rewrite_replies(&self, rewrite: impl Fn(&str, &mut Json) + Send + 'static) {
        *self.wire.rewrite.lock().unwrap() = Some(Box::new(rewrite));
    }

    /// The bodies of the distinct writes since the last call whose method and URL have this in them.
    pub(super) fn take_writes(&self, part: &str) -> Vec<Json> {
        let writes = std::mem::take(&mut *self.wire.writes.lock().unwrap());
        let chosen = writes.iter().filter(|(call, _)| call.contains(part));
        chosen.map(|(_, body)| serde_json::from_slice(body).unwrap_or_default()).collect()
    }

    /// A new one each time, as a new process would have.
    pub(super) fn engine(&self) -> Engine {
        Engine {
            store: self.store.clone(),
            compiler: Arc::new(Hot(self.key.name.clone())),
            catalog: Arc::new(Resources::new(self.session.with_fresh_lookups())),
            settings: Settings::default(),
        }
    }

    pub(super) async fn plan(&self, template: &str) -> Result<Plan, EngineError> {
        self.engine().plan(&self.key, request(Some(template))).await
    }

    pub(super) async fn apply(&self, request: Request) -> Outcome {
        self.apply_with(request, Control::default()).await
    }

    pub(super) async fn apply_with(&self, request: Request, control: Control) -> Outcome {
        let (engine, lease) = (self.engine(), self.store.lock(&self.key, "a test").await.unwrap());
        let plan = engine.plan(&self.key, request).await.unwrap();
        let (said, given) = (self.said.clone(), control.observer.clone());
        #[expect(clippy::print_stdout, reason = "the events are shown if the test fails")]
        let observer = Arc::new(move |event: &calor_engine::Event| {
            let address = event.address.as_ref().map_or("", |address| address.as_str());
            println!("{address} {} {}", event.status, event.reason);
            said.lock().unwrap().extend([&event.reason, "\n"]);
            given.iter().for_each(|observer| observer(event));
        });
        let control = Control { observer: Some(observer), ..control };
        engine.apply(&*lease, plan, &control).await.unwrap()
    }

    pub(super) fn said(&self) -> String {
        self.said.lock().unwrap().clone()
    }

    /// Forgets the whole stack, and gives the warnings.
    pub(super) async fn forget(&self) -> Vec<String> {
        let lease = self.store.lock(&self.key, "a test").await.unwrap();
        let forgotten = self.engine().forget_stack(&*lease, &self.key).await.unwrap();
        let causes = forgotten.still_marked.into_iter().map(|(_, cause)| cause);
        forgotten.warnings.into_iter().map(|warning| warning.message).chain(causes).collect()
    }

    /// Makes something by hand, and gives the reply.
    pub(super) async fn post(&self, service: Service, path: &str, body: Json) -> Json {
        let reply = self.session.post(service, path.split('/')).body(body).json().await.unwrap();
        tokio::time::sleep(std::time::Duration::from_secs(1)).await;
        reply
    }

    /// The outputs, once the stack is complete.
    pub(super) async fn up(&self, template: &str) -> Value {
        let outcome = self.apply(request(Some(template))).await;
        assert!(outcome.succeeded(), "{}", failures(&outcome));
        self.outputs().await
    }

    /// Why the operation failed, which no check keeps it from trying.
    pub(super) async fn failing(&self, template: Option<&str>) -> String {
        let outcome = self.apply(Request { skip_checks: true, ..request(template) }).await;
        assert!(!outcome.succeeded());
        failures(&outcome)
    }

    pub(super) async fn down(&self) {
        if self.store.stack(&self.key).await.unwrap().is_some() {
            let outcome = self.apply(request(None)).await;
            assert!(outcome.succeeded(), "{}", failures(&outcome));
        }
    }

    /// Returns whether the crash came. With no template, the stack is deleted.
    pub(super) async fn crashing(&self, template: Option<&str>, crash: Crash) -> bool {
        *self.wire.crash.lock().unwrap() = crash;
        let outcome = tokio::select! {
            biased;
            () = self.wire.crashed.notified() => None,
            outcome = self.apply(request(template)) => Some(outcome),
        };
        *self.wire.crash.lock().unwrap() = Crash::Never;
        outcome.inspect(|outcome| assert!(outcome.succeeded(), "{}", failures(outcome))).is_none()
    }

    pub(super) async fn through_crashes(&self, template: Option<&str>) {
        self.wire.writes.lock().unwrap().clear();
        for _ in 0..100 {
            if !self.crashing(template, Crash::AtNewWrite).await {
                return;
            }
        }
        panic!("the operation makes no headway");
    }

    /// Crashes at the first write, which the cloud gets or not.
    pub(super) async fn crash_at_once(&self, template: &str, arrives: bool) {
        assert!(self.crashing(Some(template), Crash::AtWrite { number: 0, arrives }).await);
    }

    /// Runs a test, deletes the stack whatever happens, and checks that the cloud is as it was.
    pub(super) async fn tidily(&self, test: impl Future<Output = ()>) {
        let before = (self.inventory(), self.counts());
        let outcome = AssertUnwindSafe(test).catch_unwind().await;
        *self.wire.crash.lock().unwrap() = Crash::Never;
        self.down().await;
        outcome.unwrap_or_else(|panic| resume_unwind(panic));
        assert_eq!((self.inventory(), self.counts()), before);
        assert_eq!(self.marked().await, [""; 0]);
    }

    /// What the cloud holds with this stack's marker.
    pub(super) async fn marked(&self) -> Vec<String> {
        let catalog = Resources::new(self.session.clone());
        catalog.find_stack(&Marker::tag_of(&self.key.name), &catalog.names()).await.unwrap()
    }

    pub(super) async fn outputs(&self) -> Value {
        let stack = self.store.stack(&self.key).await.unwrap().unwrap();
        Value::map(stack.outputs.into_iter().map(|output| {
            assert_eq!(output.error, None, "output `{}`", output.name);
            (output.name, output.value)
        }))
    }

    /// By address.
    pub(super) async fn records(&self) -> BTreeMap<String, ResourceRecord> {
        let Some(stack) = self.store.stack(&self.key).await.unwrap() else {
            return BTreeMap::new();
        };
        let records = self.store.resources(stack.id).await.unwrap();
        records.into_iter().map(|record| (record.address.to_string(), record)).collect()
    }

    /// Replaces the type's notes in a record.
    pub(super) async fn set_notes(&self, address: &str, notes: Json) {
        let mut record = self.records().await.remove(address).unwrap();
        record.data = (&notes).into();
        let stack = self.store.stack(&self.key).await.unwrap().unwrap();
        let batch = Batch { records: vec![record.into()], ..Batch::new(stack.id) };
        self.store.lock(&self.key, "a test").await.unwrap().commit(batch).await.unwrap();
    }

    pub(super) async fn ids(&self) -> BTreeMap<String, calor_engine::RecordId> {
        self.records().await.into_iter().map(|(address, record)| (address, record.id)).collect()
    }

    pub(super) async fn id(&self, address: &str) -> String {
        self.records().await[address].physical_id.clone().unwrap()
    }

    /// What an administrator makes may belong to any project, or to none.
    pub(super) fn counts(&self) -> Inventory {
        if self.account == Account::Admin && self.is_sandbox() {
            let counts = self.cloud().counts().unwrap().into_iter();
            return counts.map(|(kind, count)| (kind.to_owned(), count)).collect();
        }
        self.inventory().into_iter().map(|(kind, items)| (kind, items.len())).collect()
    }

    pub(super) fn inventory(&self) -> BTreeMap<String, Vec<Json>> {
        let sandbox = self.wire.sandbox.iter();
        let kinds = sandbox.flat_map(|sandbox| sandbox.inventory(self.account).unwrap());
        kinds
            .filter(|(_, items)| !items.is_empty())
            .map(|(kind, items)| (kind.to_string(), items))
            .collect()
    }
}

pub(super) fn request(template: Option<&str>) -> Request {
    let goal = template.map_or(Goal::Nothing, |template| Goal::Source(template.into()));
    Request { goal, ..Request::default() }
}

fn failures(outcome: &Outcome) -> String {
    outcome.failures.iter().map(|failure| format!("{failure}\n")).collect()
}

impl Wire {
    fn rewritten(&self, path: &str, body: Bytes) -> Bytes {
        let rewrite = self.rewrite.lock().unwrap();
        let Some(rewrite) = &*rewrite else { return body };
        let Ok(mut json) = serde_json::from_slice(&body) else { return body };
        rewrite(path, &mut json);
        json.to_string().into()
    }

    /// If this request crashes the engine, whether the cloud gets it first.
    fn crashes(&self, request: &http::Request<Bytes>) -> Option<bool> {
        if request.method().is_safe() || request.uri().path().ends_with("/tokens") {
            return None;
        }
        let write = (format!("{} {}", request.method(), request.uri()), request.body().clone());
        let is_new = self.writes.lock().unwrap().insert(write);
        match &mut *self.crash.lock().unwrap() {
            Crash::AtWrite { number: 0, arrives } => Some(*arrives),
            Crash::AtWrite { number, .. } => {
                *number -= 1;
                None
            }
            Crash::AtNewWrite => is_new.then_some(true),
            Crash::Never => None,
        }
    }
}

#[async_trait]
impl Transport for Wire {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        let crash = self.crashes(&request);
        let path = request.uri().path().to_owned();
        let exchange = self.cloud.send(request);
        let Some(arrives) = crash else {
            return Ok(exchange.await?.map(|body| self.rewritten(&path, body)));
        };
        if arrives {
            drop(exchange.await);
        }
        self.crashed.notify_waiters();
        std::future::pending().await
    }
}
