//! Deployments and wait conditions, with guests that the tests play through the store.

mod changes;
mod deployments;
mod reach;
mod recovery;
mod runs;
mod swift;
mod waits;

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use calor_engine::guest::{
    self, Delivery, EndpointKey, EndpointKind, EndpointQuery, Sender, Signal, Token,
};
use calor_engine::{
    Control, Engine, EngineError, Goal, Lease, MemoryStore, Outcome, Plan, Request, ResourceRecord,
    Settings, StackKey,
};
use calor_model::Value;
use calor_openstack::Session;
use calor_resources::{Callback, Callbacks, Resources, protocol};
use calor_sandbox::{Account, Sandbox};
use serde_json::{Value as Json, json};

use crate::hot::Hot;

const ADDRESS: &str = "http://calor.test";

/// A stack on a sandbox. Its templates are given without their version line.
#[derive(Clone)]
struct Stack {
    engine: Engine,
    key: StackKey,
    sandbox: Sandbox,
    timeout: Duration,
    rolls_back: bool,
    /// As `ADDRESS: REASON`.
    events: Arc<Mutex<Vec<String>>>,
    /// What guests ran, as `SERVER NAME ACTION`.
    runs: Arc<Mutex<Vec<String>>>,
    /// The guests' own markers.
    done: Arc<Mutex<HashSet<String>>>,
}

impl Stack {
    async fn new() -> Self {
        Self::on("").await
    }

    /// `options` are the sandbox's.
    async fn on(options: &str) -> Self {
        let sandbox = Sandbox::start(format!("boot=0,{options}").parse().unwrap()).await.unwrap();
        let engine = Engine {
            store: Arc::new(MemoryStore::default()),
            compiler: Arc::new(Hot::demo()),
            catalog: Arc::new(Resources::offline()),
            settings: Settings { failure_grace: Duration::ZERO, ..Settings::default() },
        };
        let key = StackKey { name: "demo".into(), ..StackKey::default() };
        let (events, runs, done) = Default::default();
        let (timeout, rolls_back) = (Duration::from_secs(120), false);
        Self { engine, key, sandbox, timeout, rolls_back, events, runs, done }
            .calling(Some(Callback::Endpoint(ADDRESS.into())))
    }

    fn calling(self, callback: Option<Callback>) -> Self {
        self.with(Callbacks { callback, ..Callbacks::default() })
    }

    fn with(mut self, callbacks: Callbacks) -> Self {
        let config = calor_simulation::config(&self.sandbox, Account::Member).unwrap();
        self.engine.catalog = Arc::new(Resources::with_callbacks(Session::new(config), callbacks));
        self
    }

    /// An empty template deletes the stack.
    async fn plan(&self, template: &str) -> Result<Plan, EngineError> {
        let goal = if template.is_empty() { Goal::Nothing } else { Goal::Source(template.into()) };
        self.engine.plan(&self.key, Request { goal, ..Request::default() }).await
    }

    async fn refusal(&self, template: &str) -> String {
        let Err(EngineError::Invalid(mistakes)) = self.plan(template).await else {
            panic!("it passed")
        };
        mistakes.iter().map(|mistake| format!("{}\n", mistake.message)).collect()
    }

    async fn apply_under(&self, lease: &dyn Lease, template: &str) -> Result<Outcome, EngineError> {
        let events = self.events.clone();
        let observer = Arc::new(move |event: &calor_engine::Event| {
            let line = event.address.iter().map(|address| format!("{address}: {}", event.reason));
            events.lock().unwrap().extend(line);
        });
        let (timeout, rollback) = (self.timeout, self.rolls_back);
        let control = Control { observer: Some(observer), timeout, rollback, ..Control::default() };
        self.engine.apply(lease, self.plan(template).await?, &control).await
    }

    async fn apply(&self, template: &str) -> Outcome {
        let lease = self.engine.store.lock(&self.key, "a test").await.unwrap();
        self.apply_under(&*lease, template).await.unwrap()
    }

    /// Applies the template while guests answer each deployment with what `answer` gives.
    async fn apply_with(&self, template: &str, answer: impl Fn(&Json) -> Json) -> Outcome {
        tokio::select! {
            outcome = self.apply(template) => outcome,
            never = self.play_guests(answer) => never,
        }
    }

    /// Gives what the guests ran.
    async fn up(&self, template: &str) -> Vec<String> {
        outputs(self.apply_with(template, |_| json!({})).await);
        assert!(template.is_empty() || self.plan(template).await.unwrap().changes.is_empty());
        std::mem::take(&mut self.runs.lock().unwrap())
    }

    async fn play_guests<T>(&self, answer: impl Fn(&Json) -> Json) -> T {
        loop {
            for server in self.records().await {
                for deployment in self.deployments(&server).await {
                    let Some(url) = input(&deployment, "deploy_signal_id").as_str() else {
                        continue;
                    };
                    if self.done.lock().unwrap().insert(deployment["id"].to_string()) {
                        let (name, action) =
                            (&deployment["name"], input(&deployment, "deploy_action"));
                        let run = format!("{} {name} {action}", server.address);
                        self.runs.lock().unwrap().push(run.replace('"', ""));
                        self.signal(url, answer(&deployment)).await;
                    }
                }
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    async fn records(&self) -> Vec<ResourceRecord> {
        let mut records = Vec::new();
        for stack in self.engine.store.stacks().await.unwrap() {
            records.extend(self.engine.store.resources(stack.id).await.unwrap());
        }
        records
    }

    /// Waits until the resource has such a record.
    async fn record_once(
        &self,
        address: &str,
        is_due: impl Fn(&ResourceRecord) -> bool,
    ) -> ResourceRecord {
        loop {
            let mut records = self.records().await.into_iter();
            if let Some(record) = records.rfind(|it| it.address.as_str() == address).filter(&is_due)
            {
                return record;
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    async fn record(&self, address: &str) -> ResourceRecord {
        self.record_once(address, |record| record.is_ready()).await
    }

    /// What a server's guest would read. None for any other resource.
    async fn deployments(&self, server: &ResourceRecord) -> Vec<Json> {
        let Some((_, document)) = self.metadata(server).await else { return Vec::new() };
        document["deployments"].items().iter().map(Value::to_json).collect()
    }

    /// Notes a call from the guest of `host`, and gives what it has read.
    async fn poll(&self, is_agent: bool, moves: Option<i64>) -> Json {
        let (key, document) = self.metadata(&self.record("host").await).await.unwrap();
        let call = protocol::Call::status(&document, is_agent, moves);
        self.engine.store.signal_store().set_status(&key, call).await.unwrap();
        document.to_json()
    }

    /// Waits until `host` has a run with no answer, and gives its signal URL.
    async fn awaited_run(&self) -> String {
        loop {
            for run in self.deployments(&self.record("host").await).await {
                let url = input(&run, "deploy_signal_id").as_str().unwrap();
                if self
                    .engine
                    .store
                    .signal_store()
                    .signals(&key_in(url), 0)
                    .await
                    .unwrap()
                    .is_empty()
                {
                    return url.to_owned();
                }
            }
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    }

    async fn metadata(&self, server: &ResourceRecord) -> Option<(EndpointKey, Value)> {
        let signal_store = self.engine.store.signal_store();
        let server_key = guest::server_key(
            Account::Member.project_id(),
            server.physical_id.as_deref().unwrap_or_default(),
        );
        let query = EndpointQuery::Server(&server_key, EndpointKind::Reader);
        let reader = signal_store.find_one(query).await.unwrap()?;
        let document = protocol::document(&*signal_store, &reader).await.unwrap();
        Some((reader.key, document))
    }

    async fn signal(&self, url: &str, body: Json) -> Delivery {
        if !url.contains(protocol::SIGNAL_PATH) {
            assert_eq!(self.call("PUT", url, &body.to_string()).await.0, 201);
            return Delivery::Stored;
        }
        let signal = Signal::new(Sender::Guest, body.into());
        self.engine.store.signal_store().deliver(&key_in(url), signal).await.unwrap()
    }

    /// A request to the sandbox, with no credentials.
    async fn call(&self, method: &str, url: &str, body: &str) -> (u16, String) {
        let request = calor_openstack::http::Request::builder().method(method).uri(url);
        let reply = self.sandbox.call(request.body(body.to_owned()).unwrap()).await.unwrap();
        (reply.status().as_u16(), String::from_utf8_lossy(reply.body()).into_owned())
    }

    fn history(&self) -> String {
        self.events.lock().unwrap().join("\n")
    }
}

fn key_in(url: &str) -> EndpointKey {
    Token::presented(url.rsplit('/').next().unwrap().split('#').next().unwrap()).key()
}

fn input<'a>(deployment: &'a Json, name: &str) -> &'a Json {
    let mut inputs = deployment["inputs"].as_array().unwrap().iter();
    inputs.find(|input| input["name"] == name).map_or(&Json::Null, |input| &input["value"])
}

#[track_caller]
fn outputs(outcome: Outcome) -> Json {
    assert!(outcome.succeeded(), "{:?}", outcome.failures);
    let outputs = outcome.stack.outputs.into_iter();
    Value::map(outputs.map(|it| (it.name, it.error.map_or(it.value, Value::from)))).to_json()
}

#[track_caller]
fn failure(outcome: Outcome) -> String {
    let first = outcome.failures.first().unwrap();
    first.hint.iter().fold(first.message.clone(), |message, hint| format!("{message}\n{hint}"))
}
