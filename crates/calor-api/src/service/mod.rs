//! Stacks as a shared service: who may do what, and operations that outlive their requests.

mod adoption;
mod blocking;
mod contents;
mod delegation;
mod front;
mod identity;
mod maintenance;
mod metrics;
mod operation;
mod replicas;
mod resumption;
mod scaling;
mod settings;
mod snapshots;
mod stack;
mod stack_metadata;
mod supervision;
mod trusts;

use std::collections::HashSet;
use std::sync::Arc;

use calor_engine::{Compiler, Engine, StackId, StackKey, Store};
use calor_openstack::{Config, HttpTransport, Session, Transport};
use calor_resources::{Callbacks, Resources};
use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use uuid::Uuid;

use blocking::AdmissionLimiter;
pub use blocking::blocking;
pub use contents::{Contents, Entry};
use identity::Keystone;
pub use identity::{Access, Caller};
use metrics::Metrics;
use operation::exists;
pub(crate) use operation::{Order, plan};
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
    pub(crate) fn engine(&self, session: Option<&Session>) -> Engine {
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
            settings: self.engine.clone(),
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
