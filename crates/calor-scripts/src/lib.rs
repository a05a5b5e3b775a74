//! The resource types that act from the machine that calor runs on: a blueprint's scripts and
//! fabric tasks, here or over SSH, and its keys and key files.
//!
//! Wrap another catalog in [`Scripts`] to add them. A program whose catalog is not wrapped
//! can run no command and write no file.
//!
//! This crate knows nothing of blueprint syntax or of OpenStack.

mod keys;
mod script;
mod shell;

use std::net::{SocketAddr, TcpStream};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use calor_core::{Account, Catalog, Failure, Place, Placement, ResourceType, TypeKind};
use calor_model::schema::TypeSchema;

/// What may be done from this machine, and how.
#[derive(Clone, Debug)]
pub struct Machine {
    pub may_run_locally: bool,
    /// The cloud's servers are not real, so nothing is run on them.
    pub simulates_guests: bool,
    /// With none, SSH uses this machine's network.
    pub dialer: Option<Dialer>,
    /// An uninstall operation that fails is warned of, and the deletion goes on.
    pub ignores_failures: bool,
    /// The folder in which host keys are remembered, in a file for each stack.
    pub known_hosts: PathBuf,
    /// For a script that does not set its own. None is without end.
    pub retries: Option<u32>,
    pub retry_interval: Duration,
}

/// Opens a connection where guests are not on this machine's network. It is also told what is known
/// of the servers that may hold the address, and it may block.
#[derive(Clone)]
pub struct Dialer(pub Arc<Dial>);

type Dial = dyn Fn(SocketAddr, &[String]) -> std::io::Result<TcpStream> + Send + Sync;

impl std::fmt::Debug for Dialer {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Dialer")
    }
}

/// A catalog with these types added.
pub struct Scripts {
    inner: Arc<dyn Catalog>,
    own: [Arc<dyn ResourceType>; 4],
}

impl Scripts {
    pub fn new(inner: Arc<dyn Catalog>, machine: Machine) -> Self {
        let own: [Arc<dyn ResourceType>; 4] = [
            Arc::new(script::Script::new(
                schema(include_str!("../schemas/operation.yaml")),
                machine,
            )),
            Arc::new(script::Files(schema(include_str!("../schemas/files.yaml")))),
            Arc::new(keys::RsaKey(schema(include_str!("../schemas/rsa_key.yaml")))),
            Arc::new(keys::KeyFile(schema(include_str!("../schemas/key_file.yaml")))),
        ];
        Self { inner, own }
    }
}

#[async_trait]
impl Catalog for Scripts {
    fn kind(&self, name: &str) -> Option<TypeKind> {
        let own = self.own.iter().find(|kind| kind.schema().name == name);
        own.cloned().map(TypeKind::Resource).or_else(|| self.inner.kind(name))
    }

    /// No template is meant to name these types, so they are not offered.
    fn names(&self) -> Vec<String> {
        self.inner.names()
    }

    async fn look_up(&self, kind: &str, name: &str) -> Result<String, Failure> {
        self.inner.look_up(kind, name).await
    }

    async fn find_stack(&self, stack_tag: &str, types: &[String]) -> Result<Vec<String>, Failure> {
        self.inner.find_stack(stack_tag, types).await
    }

    async fn check(&self, prospects: &[calor_core::Prospect]) -> Vec<calor_core::Objection> {
        self.inner.check(prospects).await
    }

    async fn availability_zones(&self) -> Result<calor_model::Value, Failure> {
        self.inner.availability_zones().await
    }

    async fn region(&self) -> Result<Option<String>, Failure> {
        self.inner.region().await
    }

    fn based_in(&self, region: &str) -> Option<Arc<dyn Catalog>> {
        Some(Arc::new(Self { inner: self.inner.based_in(region)?, own: self.own.clone() }))
    }

    fn at(&self, place: &Place) -> Arc<dyn Catalog> {
        Arc::new(Self { inner: self.inner.at(place), own: self.own.clone() })
    }

    async fn account(&self, secret_place: &Place, asked: &Placement) -> Result<Account, Failure> {
        self.inner.account(secret_place, asked).await
    }

    async fn project_id(&self) -> Result<String, Failure> {
        self.inner.project_id().await
    }
}

fn schema(text: &str) -> TypeSchema {
    yaml_serde::from_str(text).expect("every test of a stack reads these schemas")
}

/// A path on this machine, with `~` expanded. A relative one starts at `folder`.
fn local_path(folder: &std::path::Path, path: &str) -> PathBuf {
    match (path.strip_prefix("~/"), std::env::home_dir()) {
        (Some(rest), Some(home)) => home.join(rest.trim_start_matches('/')),
        _ => folder.join(path),
    }
}
