//! Stacks as a shared service: who may do what, and operations that outlive their requests.

mod actor;
mod adoption;
mod blocking;
mod contents;
mod deaths;
mod delegation;
mod front;
mod global;
mod identity;
mod maintenance;
mod members;
mod metrics;
mod operation;
mod policy;
mod replicas;
mod resumption;
mod scaling;
mod settings;
mod snapshots;
mod stack;
mod stack_metadata;
mod supervision;
mod trusts;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_engine::{Budget, Compiler, Engine, Pool, StackId, StackKey, Store};
use calor_openstack::{Config, HttpTransport, Session, Transport};
use calor_resources::{Callbacks, Resources};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use blocking::AdmissionLimiter;
pub use blocking::blocking;
pub use contents::{Contents, Entry};
pub use global::{GlobalEnvironment, PropertyDefaults};
use identity::Keystone;
pub use identity::{Access, Caller};
pub(crate) use members::shown_name;
use metrics::Metrics;
use operation::exists;
pub(crate) use operation::{Order, plan};
pub use policy::Policy;
pub use settings::{Authentication, Limits, Location, Settings, Tls};
pub(crate) use stack::Stack;
pub(crate) use stack_metadata::StackMetadata;

/// What a service is made from.
pub struct Parts {
    pub store: Arc<dyn Store>,
    pub compiler: Arc<dyn Compiler>,
    /// The cloud, and the service's own user in it, whom callers' trusts are made out to.
    pub account: Config,
    /// What stands for that cloud in its stacks' keys.
    pub cloud: String,
    pub engine: calor_engine::Settings,
    pub callbacks: Callbacks,
    pub settings: Settings,
}

pub struct Service {
    pub(crate) store: Arc<dyn Store>,
    pub(crate) settings: Settings,
    pub(crate) keystone: Keystone,
    pub(crate) metrics: Metrics,
    pub(crate) admission_limiter: AdmissionLimiter,
    /// No more operations are started.
    draining: CancellationToken,
    /// Those that still run are dropped, for another replica or the next start to resume.
    stopped: CancellationToken,
    running: watch::Sender<usize>,
    /// The stacks that could not be resumed a moment ago, for a damaged row.
    damaged: Mutex<HashSet<StackId>>,
    /// The one place for an operation that may be killing its process.
    trials: Arc<Semaphore>,
    /// By project: that of its plans and operations, and that of its readers.
    pools: Mutex<HashMap<String, [Arc<Pool>; 2]>>,
    compiler: Arc<dyn Compiler>,
    engine: calor_engine::Settings,
    cloud: String,
    callbacks: Callbacks,
    region: String,
    /// This process among the replicas.
    replica: Uuid,
    started: Timestamp,
}

impl Service {
    pub fn new(parts: Parts) -> Arc<Self> {
        let transport = Arc::new(HttpTransport::new(parts.account.tls.clone()));
        Self::with_transport(parts, transport)
    }

    /// A service that reaches its cloud through `transport`.
    pub fn with_transport(parts: Parts, transport: Arc<dyn Transport>) -> Arc<Self> {
        let Parts { store, compiler, account, cloud, engine, callbacks, settings } = parts;
        Arc::new(Self {
            region: account.region.clone().unwrap_or_default(),
            keystone: Keystone::new(account, transport, &settings),
            metrics: Metrics::new(),
            admission_limiter: AdmissionLimiter::default(),
            draining: CancellationToken::new(),
            stopped: CancellationToken::new(),
            running: watch::Sender::new(0),
            damaged: Mutex::default(),
            trials: Semaphore::new(1).into(),
            pools: Mutex::default(),
            replica: Uuid::new_v4(),
            started: Timestamp::now(),
            store,
            settings,
            compiler,
            engine,
            callbacks,
            cloud,
        })
    }

    /// With no session, the engine can read records and templates but no cloud.
    pub(crate) fn engine(&self, project_id: &str, session: Option<&Session>) -> Engine {
        let [pool, _] = self.pools_of(project_id);
        self.engine_with(project_id, session, pool)
    }

    /// The same, but what it uses cannot fail an operation.
    pub(crate) fn reading_engine(&self, project_id: &str, session: Option<&Session>) -> Engine {
        let [_, pool] = self.pools_of(project_id);
        self.engine_with(project_id, session, pool)
    }

    fn pools_of(&self, project_id: &str) -> [Arc<Pool>; 2] {
        let new = || [(); 2].map(|()| Pool::new(self.settings.pool_limit(project_id)).into());
        self.pools.lock().entry(project_id.to_owned()).or_insert_with(new).clone()
    }

    fn engine_with(&self, project_id: &str, session: Option<&Session>, pool: Arc<Pool>) -> Engine {
        let budget = Budget { pool: Some(pool), ..self.settings.budget(project_id) };
        let catalog = match session {
            Some(session) => {
                Resources::with_callbacks(session.with_fresh_lookups(), self.callbacks.clone())
            }
            None => Resources::offline(),
        };
        Engine {
            store: self.store.clone(),
            compiler: self.compiler.clone(),
            catalog: Arc::new(catalog),
            settings: calor_engine::Settings { budget, ..self.engine.clone() },
        }
    }

    /// The key that a new stack gets.
    pub(crate) fn key(&self, project_id: &str, name: &str) -> StackKey {
        let (cloud, region) = (self.cloud.clone(), self.region.clone());
        StackKey { cloud, region, project: project_id.to_owned(), name: name.to_owned() }
    }

    /// A store may hold other clouds' stacks too. A key with no region is in the default one.
    fn serves(&self, key: &StackKey) -> bool {
        let is_anywhere = key.region.is_empty() || self.region.is_empty();
        key.cloud == self.cloud && (is_anywhere || key.region == self.region)
    }
}
