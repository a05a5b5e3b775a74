//! A place for a state in Swift or S3, with a clock that can be put forward and wires that fail.

use std::collections::HashSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use calor_buckets::{Barbican, Place, Protocol, S3, Swift};
use calor_openstack::{Session, Transport, TransportError};
use calor_sandbox::{Account, Bytes, Options, Sandbox, http};
use calor_store::{Bucket, Keyring, SqlStore};
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimePrinter;
use parking_lot::Mutex;
use tempfile::TempDir;
use tokio::sync::watch;
use tokio::time::sleep;

use crate::{FakeS3, config};

const LATENCY: Duration = Duration::from_millis(1);
const LATE_BY: Duration = Duration::from_millis(300);

pub struct ObjectStore {
    /// It has Swift, Neutron and Barbican.
    pub sandbox: Sandbox,
    pub s3: Mutex<FakeS3>,
    place: Place,
    folder: TempDir,
    /// It stands still unless it is put forward, so no lease runs out because a machine is slow.
    clock: Mutex<Timestamp>,
    /// The share of writes that are dropped, unanswered or late.
    faults: Mutex<(f64, fastrand::Rng)>,
    updates_under_way: Mutex<HashSet<String>>,
}

/// One process's way to an [`ObjectStore`].
pub struct Link {
    to: Arc<ObjectStore>,
    is_up: watch::Sender<bool>,
}

impl ObjectStore {
    pub const SWIFT: &str = "swift://state/team";
    pub const S3: &str = "s3://state/team";

    pub fn new(url: &str) -> Result<Arc<Self>> {
        Ok(Arc::new(Self {
            sandbox: Sandbox::new(Options::default())?,
            s3: Mutex::default(),
            place: url.parse().map_err(anyhow::Error::msg)?,
            folder: tempfile::tempdir()?,
            clock: Timestamp::now().into(),
            faults: (0.0, fastrand::Rng::with_seed(0)).into(),
            updates_under_way: Mutex::default(),
        }))
    }

    /// As a new process would.
    pub async fn open(self: &Arc<Self>) -> Result<(SqlStore, Arc<Link>)> {
        let link = self.link();
        let (bucket, keyring) = link.reach()?;
        Ok((SqlStore::in_bucket(bucket, keyring, self.place.lifetime).await?, link))
    }

    pub fn link(self: &Arc<Self>) -> Arc<Link> {
        Arc::new(Link { to: self.clone(), is_up: watch::Sender::new(true) })
    }

    pub fn key_file(&self) -> PathBuf {
        self.folder.path().join("key")
    }

    /// Each lease that is not renewed after this has run out.
    pub fn let_a_minute_pass(&self) {
        *self.clock.lock() += Duration::from_secs(60);
    }

    pub fn set_faults(&self, rate: f64, seed: u64) {
        *self.faults.lock() = (rate, fastrand::Rng::with_seed(seed));
    }

    async fn answer(&self, mut request: http::Request<Bytes>) -> Option<http::Response<Bytes>> {
        let is_neutrons = request.uri().path().starts_with("/network/");
        // Neutron runs the loser of two updates again, and has by then forgotten its condition.
        let condition = request.headers().get("if-match").filter(|_| is_neutrons);
        let update = condition.map(|it| format!("{} {it:?}", request.uri()));
        let is_first = update.clone().is_some_and(|it| self.updates_under_way.lock().insert(it));
        if update.is_some() && !is_first {
            request.headers_mut().remove("if-match");
        }
        sleep(LATENCY).await;
        let reply = match request.uri().host() {
            Some("s3.invalid") => Some(self.s3.lock().answer(&request)),
            _ => self.sandbox.call(request).await.ok(),
        };
        update.filter(|_| is_first).map(|it| self.updates_under_way.lock().remove(&it));
        let date = DateTimePrinter::new().timestamp_to_rfc9110_string(&self.clock.lock()).ok()?;
        let mut reply = reply?;
        reply.headers_mut().insert("date", date.parse().ok()?);
        Some(reply)
    }
}

impl Link {
    /// While it is down, requests wait. A process whose link stays down is as good as dead.
    pub fn set_up(&self, is_up: bool) {
        self.is_up.send_replace(is_up);
    }

    pub fn session(self: &Arc<Self>) -> Result<Session> {
        Ok(Session::with_transport(config(&self.to.sandbox, Account::Member)?, self.clone(), 0))
    }

    pub fn reach(self: &Arc<Self>) -> Result<(Arc<dyn Bucket>, Keyring)> {
        let (place, session) = (self.to.place.clone(), self.session()?);
        let keyring = match place.key.clone() {
            Some(name) => Keyring::in_vault(Box::new(Barbican::new(session.clone(), name))),
            None => Keyring::at(self.to.key_file()),
        };
        if place.protocol == Protocol::Swift {
            return Ok((Arc::new(Swift::new(session, place)), keyring));
        }
        let variable = |name: &str| match name {
            "AWS_ENDPOINT_URL" => Some("http://s3.invalid".to_owned()),
            "AWS_ACCESS_KEY_ID" | "AWS_SECRET_ACCESS_KEY" => Some("simulated".to_owned()),
            _ => None,
        };
        let s3 = S3::new(place, variable).map_err(anyhow::Error::msg)?;
        Ok((Arc::new(s3.with_transport(self.clone())), keyring))
    }
}

#[async_trait]
impl Transport for Link {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        self.is_up.subscribe().wait_for(|is_up| *is_up).await.map(drop).ok();
        let fault = {
            let (rate, random) = &mut *self.to.faults.lock();
            (request.method() == "PUT" && random.f64() < *rate).then(|| random.u8(..3))
        };
        // A request that is on its way arrives whether or not its sender lives.
        let to = self.to.clone();
        let answered = tokio::spawn(async move {
            match fault {
                Some(0) => return None,
                Some(1) => sleep(LATE_BY).await,
                _ => {}
            }
            to.answer(request).await
        });
        let reply = match fault {
            Some(1) => None,
            _ => answered.await.ok().flatten().filter(|_| fault.is_none()),
        };
        reply.ok_or_else(|| TransportError::Unknown("the connection was reset".to_owned()))
    }
}
