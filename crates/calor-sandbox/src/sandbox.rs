//! The handle that programs and tests hold: the cloud behind a network that is slow and unreliable on demand.

use std::collections::{BTreeMap, VecDeque};
use std::net::Ipv4Addr;
use std::os::unix::net::UnixListener;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Bytes;
use axum::http::{self, Method};
use axum::serve::Listener;
use calor_guests::{Folder, Host};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::oneshot;

use crate::cloud::{Cloud, Context, Endpoint};
use crate::fault::{Aimed, Injector};
use crate::wire::{Reply, Request};
use crate::{
    Account, ConnectionDropped, Credentials, Error, Fault, Faults, ImageDisk, Inventory, Options,
    account, guests, server,
};

/// How many of the latest requests the log keeps.
const LOG_LENGTH: usize = 100_000;

/// A running cloud. Clones share it, and its port closes when the last one is dropped.
#[derive(Clone)]
pub struct Sandbox {
    state: Arc<Mutex<State>>,
    latency: Duration,
    is_second_region: bool,
    /// The folder of its guests, and the way to their supervisor.
    guests: Option<(Folder, Host)>,
    _serving: Option<Arc<Serving>>,
}

/// Dropping it closes the port, and lets go of the supervisor.
struct Serving {
    _stop: oneshot::Sender<()>,
    host: Option<Host>,
}

struct State {
    cloud: Cloud,
    /// Opened when it is first called.
    second_region: Option<Cloud>,
    injector: Injector,
    log: VecDeque<LoggedRequest>,
    count: usize,
}

/// A request that reached the sandbox.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LoggedRequest {
    pub method: Method,
    /// With the service's prefix, as in `/network/v2.0/ports`.
    pub path: String,
    pub query: String,
    /// None if the connection dropped.
    pub status: Option<u16>,
    pub fault: Option<Fault>,
}

impl Sandbox {
    /// A cloud with no socket, reached through [`call`](Self::call). Its URLs name a host that does not exist.
    pub fn new(options: Options) -> Result<Self, Error> {
        Self::at(options, "http://sandbox.invalid".into())
    }

    /// A cloud that serves HTTP on [`Options::listen`]. It answers as soon as this returns.
    pub async fn start(options: Options) -> Result<Self, Error> {
        let (listener, address) = server::bind(options.listen).await?;
        let sandbox = Self::at(options, format!("http://{address}"))?;
        let sandbox = sandbox.serve(listener);
        // After a kill or a restart of the machine, this makes the records true again.
        sandbox.settle_guests().await?;
        Ok(sandbox)
    }

    /// A cloud that serves HTTP on a socket, which its clients know by `url`.
    pub(crate) fn on_socket(
        options: Options,
        url: String,
        listener: UnixListener,
    ) -> Result<Self, Error> {
        listener.set_nonblocking(true).map_err(Error::Guests)?;
        let listener = tokio::net::UnixListener::from_std(listener).map_err(Error::Guests)?;
        Ok(Self::at(options, url)?.serve(listener))
    }

    /// Answers a request as the HTTP server would, with the same latency and faults. The URL's host is ignored.
    pub async fn call(
        &self,
        request: http::Request<impl Into<Bytes>>,
    ) -> Result<http::Response<Bytes>, ConnectionDropped> {
        let request = request.map(Into::into);
        travel(self.latency / 2).await;
        let (mut reply, is_changed) = {
            let mut state = self.state();
            let before = state.cloud.revision();
            (state.exchange(request), state.cloud.revision() != before)
        };
        // Whoever hears of a change can count on guests having it. A supervisor that cannot follow
        // says so in its servers' faults, but one that cannot start has no way to.
        if is_changed && let Err(error) = self.settle_guests().await {
            reply = Some(Reply::html(500, &error.with_cause()));
        }
        travel(self.latency / 2).await;
        reply.map(|reply| reply.0).ok_or(ConnectionDropped)
    }

    /// The scheme, host and port that all services share.
    pub fn url(&self) -> String {
        self.state().cloud.site.url.clone()
    }

    /// Keystone's URL, with its version.
    pub fn auth_url(&self) -> String {
        self.state().cloud.site.auth_url()
    }

    pub fn credentials(&self, account: Account) -> Credentials {
        account.credentials(self.auth_url())
    }

    /// The text of a clouds.yaml with a cloud for each [`Account`].
    pub fn clouds_yaml(&self) -> String {
        account::clouds_yaml(&self.auth_url())
    }

    /// Lists another service in the catalog from now on. `%(project_id)s` in `url` stands for the token's project.
    pub fn add_endpoint(&self, service_type: &str, name: &str, url: &str) {
        let endpoints = &mut self.state().cloud.site.endpoints;
        endpoints.retain(|endpoint| endpoint.service_type != service_type);
        endpoints.push(Endpoint {
            service_type: service_type.into(),
            name: name.into(),
            url: url.into(),
        });
    }

    /// Replaces the rates of faults, and forgets the aimed faults that have not struck yet.
    pub fn set_faults(&self, faults: Faults) {
        let injector = &mut self.state().injector;
        injector.faults = faults;
        injector.aimed.clear();
    }

    /// Has `fault` strike the next `times` requests that have this method (`*` for any) and whose path contains `path`.
    pub fn aim(&self, fault: Fault, method: &str, path: &str, times: usize) {
        self.state().injector.aimed.push(Aimed {
            fault,
            method: method.into(),
            path: path.into(),
            times,
        });
    }

    /// The latest 100,000 requests, oldest first.
    pub fn requests(&self) -> Vec<LoggedRequest> {
        self.state().log.iter().cloned().collect()
    }

    pub fn request_count(&self) -> usize {
        self.state().count
    }

    /// Empties the log and starts the count again.
    pub fn clear_requests(&self) {
        let mut state = self.state();
        state.log.clear();
        state.count = 0;
    }

    /// The same cloud, whose [`inventory`](Self::inventory) and [`counts`](Self::counts) are those of
    /// [`SECOND_REGION`](crate::SECOND_REGION).
    pub fn second_region(&self) -> Self {
        Self { is_second_region: true, ..self.clone() }
    }

    /// What the account's project holds now, with its user's key pairs. This is no request, and no fault strikes it.
    pub fn inventory(&self, account: Account) -> Result<Inventory, Error> {
        self.state().region(self.is_second_region)?.inventory(account)
    }

    /// How many records of each kind the whole cloud holds, tokens aside. It shows leaks that belong to no project.
    pub fn counts(&self) -> Result<BTreeMap<&'static str, usize>, Error> {
        self.state().region(self.is_second_region)?.counts()
    }

    /// The way to the guests, if the sandbox lasts and has a supervisor's command.
    pub fn host(&self) -> Option<&Host> {
        self.guests.as_ref().map(|(_, host)| host)
    }

    /// A server's floating IP, as the world would use, or else its first IPv4 address.
    pub fn address_of(&self, server: &str) -> Result<Option<Ipv4Addr>, Error> {
        self.transact(|context| guests::address_of(context, server))
    }

    /// The images that guests can boot.
    pub fn disks(&self) -> Result<Vec<ImageDisk>, Error> {
        self.transact(|context| guests::list_disks(context))
    }

    /// Gives the image of this name or id the disk with this key, or takes its disk away.
    pub fn set_disk(&self, name: &str, key: Option<&str>) -> Result<(), Error> {
        let set = self.transact(|context| guests::set_disk(context, name, key))?;
        set.map_err(|refusal| Error::Image(refusal.message))
    }

    pub(crate) fn transact<T>(&self, work: impl FnOnce(&mut Context) -> T) -> Result<T, Error> {
        self.state().cloud.transact(work)
    }

    /// Differs after every change, whichever process made it.
    pub(crate) fn revision(&self) -> Result<(u64, u64), Error> {
        let cloud = &mut self.state().cloud;
        cloud.transact(|_| ()).map(|()| cloud.revision())
    }

    async fn settle_guests(&self) -> Result<(), Error> {
        let Some((folder, host)) = self.guests.clone() else { return Ok(()) };
        if !self.state().cloud.has_guests() && !folder.is_in_use() {
            return Ok(());
        }
        let settled = tokio::task::spawn_blocking(move || host.settle()).await;
        settled.unwrap_or_else(|error| Err(error.into())).map_err(Error::Guests)
    }

    fn serve(self, listener: impl Listener) -> Self {
        let serving =
            Serving { _stop: server::spawn(listener, self.clone()), host: self.host().cloned() };
        Self { _serving: Some(Arc::new(serving)), ..self }
    }

    fn at(options: Options, url: String) -> Result<Self, Error> {
        let supervisor = &options.guests.supervisor;
        let folder =
            options.folder.as_deref().filter(|_| !supervisor.is_empty()).map(guests::guests_folder);
        let guests = folder.map(|folder| (folder.clone(), Host::new(folder, supervisor.clone())));
        let mut random = options.seed.map_or_else(fastrand::Rng::new, fastrand::Rng::with_seed);
        let (latency, injector) = (options.latency, Injector::new(&options, random.u64(..)));
        let state = State {
            cloud: Cloud::open(options, url, &mut random)?,
            second_region: None,
            injector,
            log: VecDeque::new(),
            count: 0,
        };
        Ok(Self {
            state: Arc::new(Mutex::new(state)),
            latency,
            is_second_region: false,
            guests,
            _serving: None,
        })
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }
}

impl Drop for Serving {
    fn drop(&mut self) {
        self.host.iter().for_each(Host::leave);
    }
}

impl std::fmt::Debug for Sandbox {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_tuple("Sandbox").field(&self.url()).finish()
    }
}

impl State {
    fn region(&mut self, is_second: bool) -> Result<&mut Cloud, Error> {
        match &mut self.second_region {
            _ if !is_second => Ok(&mut self.cloud),
            Some(second) => Ok(second),
            unopened => Ok(unopened.insert(self.cloud.open_second_region()?)),
        }
    }

    fn exchange(&mut self, request: http::Request<Bytes>) -> Option<Reply> {
        let query = request.uri().query().unwrap_or_default().to_owned();
        let mut request = Request::from(request);
        let (method, path) = (request.method.clone(), request.path.clone());
        let fault = self.injector.choose(&request);
        let cloud = match self.cloud.hand_over(&mut request).and_then(|it| self.region(it)) {
            Ok(cloud) => cloud,
            Err(error) => return Some(Reply::html(500, &error.to_string())),
        };
        let reply = match fault {
            Some(Fault::TooManyRequests) => {
                Some(Reply::html(429, "The rate limit is spent.").header("retry-after", "1"))
            }
            Some(Fault::Unavailable) => {
                Some(Reply::html(503, "No back end is ready for this request."))
            }
            Some(Fault::ProxyNotFound) => Some(Reply::html(404, "No route matches this request.")),
            Some(Fault::Dropped) => None,
            Some(Fault::Late) => {
                cloud.delay(request);
                None
            }
            _ => match (cloud.handle(&request, fault), fault) {
                (_, Some(Fault::LostReply)) => None,
                (_, Some(Fault::GatewayTimeout)) => {
                    Some(Reply::html(504, "The back end took too long."))
                }
                (reply, _) => Some(reply),
            },
        };
        if self.log.len() == LOG_LENGTH {
            self.log.pop_front();
        }
        let status = reply.as_ref().map(|reply| reply.0.status().as_u16());
        self.log.push_back(LoggedRequest { method, path, query, status, fault });
        self.count += 1;
        reply
    }
}

async fn travel(time: Duration) {
    // Even a sleep of nothing waits for the timer's next tick.
    if !time.is_zero() {
        tokio::time::sleep(time).await;
    }
}
