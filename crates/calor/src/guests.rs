//! Where a stack's guests call back, and how they know that it is calor who answers.

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::Arc;

use anyhow::Result;
use calor_api::guest::Authority;
use calor_engine::{ChangeAction, Plan, StackId, StackRecord, Store};
use calor_guests::{Outbound, SERVICES};
use calor_model::{Diagnostic, Span, Value};
use calor_resources::{Callback, Callbacks};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use url::{Host, Url};

use crate::cloud::StackLocation;
use crate::guest_port::GuestPort;
use crate::guest_server::GuestServer;
use crate::left_runs::WithoutLeftRuns;
use crate::options::socket_address;
use crate::refusal::Refusal;
use crate::workspace::Workspace;
use crate::{embedded, render};

/// The entry of [`StackRecord::settings`] that holds a [`Setup`].
const SETTING: &str = "guests";
/// The entry that holds its [`Authority`], which has secrets.
const AUTHORITY: &str = "guest_authority";
const SWIFT: &str = "swift";

/// How many of the addresses that a stack has listened on it remembers.
const MOST_FORMER: usize = 4;

/// What simulated guests are told to call. No such name can resolve.
const NOWHERE: &str = "http://simulated.invalid";

#[derive(Args, Default)]
#[command(next_help_heading = "Guests (the stack remembers these)")]
pub(crate) struct GuestOptions {
    /// Answer deployments' and wait conditions' guests here while the operation runs
    #[arg(long, value_name = "HOST:PORT", value_parser = socket_address)]
    listen: Option<SocketAddr>,

    /// Where guests reach `--listen`: HOST[:PORT] for calor's own TLS, a URL to be used as it is,
    /// or `swift` if they cannot reach this machine
    #[arg(long, value_name = "ADDRESS", value_parser = advertised)]
    advertise: Option<String>,

    /// This once, move the servers' guests that call an earlier address to the present one
    #[arg(long)]
    move_guests: bool,

    /// Who answers for the servers [default: simulated with --sandbox, else real]
    #[arg(long, value_name = "WHO")]
    guests: Option<Who>,

    /// What new servers that boot may reach beyond the sandbox [default: none]
    #[arg(long, value_name = "WHAT")]
    outbound: Option<Reach>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Reach {
    None,
    /// The internet
    Public,
    /// Private networks too
    All,
}

#[derive(Clone, Copy, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Who {
    Real,
    Simulated,
    /// The sandbox boots them, as containers or virtual machines
    Boot,
}

/// The options, laid over those that the stack remembers.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Setup {
    listen: Option<SocketAddr>,
    advertise: Option<String>,
    guests: Option<Who>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outbound: Option<Reach>,
    /// Where it has listened before, and guests may still call. Oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    former: Vec<SocketAddr>,
    #[serde(skip)]
    authority: Option<Authority>,
    #[serde(skip)]
    moves_guests: bool,
    /// The stack, if it exists; and whether it had this address before.
    #[serde(skip)]
    stack: Option<(StackId, bool)>,
}

impl GuestOptions {
    pub(crate) fn setup(
        &self,
        location: &StackLocation,
        stack: Option<&StackRecord>,
    ) -> Result<Setup> {
        let (before, mut setup) = (Setup::of(stack), self.lay_over(location, stack)?);
        setup.former = before.former.iter().copied().chain(before.listen).collect();
        setup.former.retain(|former| Some(*former) != setup.listen);
        setup.former.drain(..setup.former.len().saturating_sub(MOST_FORMER));
        (setup.authority, setup.moves_guests) = (before.authority.clone(), self.move_guests);
        // One that is there and cannot be opened must not be lost.
        let has_none = stack.is_none_or(|stack| stack.settings[AUTHORITY].is_null());
        if has_none && setup.tls_address().is_some() {
            setup.authority = Some(Authority::generate()?);
        }
        let is_settled = !has_none && setup.tls_address() == before.tls_address();
        setup.stack = stack.map(|stack| (stack.id, is_settled));
        Ok(setup)
    }

    fn lay_over(&self, location: &StackLocation, stack: Option<&StackRecord>) -> Result<Setup> {
        let before = Setup::of(stack);
        if self.guests.or(before.guests) == Some(Who::Boot) {
            return self.setup_to_boot(location, stack);
        }
        if self.outbound.is_some() {
            return Err(Refusal::usage("`--outbound` needs `--guests boot`").into());
        }
        // Port 0 means any, and the one that guests already know is the best.
        let is_kept = |given: &SocketAddr| {
            given.port() == 0 && before.listen.is_some_and(|known| known.ip() == given.ip())
        };
        let advertise = before.advertise.filter(|known| known != SWIFT || self.listen.is_none());
        let mut setup = Setup {
            listen: self.listen.filter(|given| !is_kept(given)).or(before.listen),
            advertise: self.advertise.clone().or(advertise),
            guests: self.guests.or(before.guests),
            outbound: before.outbound,
            ..Setup::default()
        };
        let refusal = match (setup.listen, setup.advertise.as_deref()) {
            (None, None) if location.is_sandbox() && !setup.is_simulated(location) => {
                setup.listen = Some((Ipv4Addr::LOCALHOST, 0).into());
                return Ok(setup);
            }
            (None, Some(url)) if url != SWIFT => "`--advertise` needs `--listen HOST:PORT`",
            (Some(listen), None) if listen.ip().is_unspecified() => {
                "`--listen` names every address, so `--advertise HOST` must name one for guests"
            }
            _ => return Ok(setup),
        };
        Err(Refusal::usage(refusal).into())
    }

    /// Guests call a port of the stack's own, so that several stacks can be at work at once.
    fn setup_to_boot(
        &self,
        location: &StackLocation,
        stack: Option<&StackRecord>,
    ) -> Result<Setup> {
        let before = Setup::of(stack);
        if !location.is_sandbox() {
            return Err(Refusal::usage("`--guests boot` needs `--sandbox`").into());
        }
        if location.key.region == calor_sandbox::SECOND_REGION {
            return Err(Refusal::usage("the sandbox boots servers only in `RegionOne`").into());
        }
        if self.listen.is_some_and(|it| it.ip() != SERVICES) || self.advertise.is_some() {
            let message =
                "guests that the sandbox boots reach calor with no `--listen` or `--advertise`";
            return Err(Refusal::usage(message).into());
        }
        if let Some(stack) = stack.filter(|stack| !stack.is_deleted() && !before.has_booted()) {
            let name = &stack.key.name;
            let refusal =
                Refusal::new(format!("stack `{name}` was made with servers that do not boot"));
            return Err(refusal.hint(format!("`calor down {name}` first, or give another name")));
        }
        let known = before.listen.filter(|_| before.has_booted());
        let given = self.listen.filter(|given| given.port() != 0);
        Ok(Setup {
            listen: given.or(known).or_else(|| Some((SERVICES, fastrand::u16(10_000..)).into())),
            advertise: None,
            guests: Some(Who::Boot),
            outbound: self.outbound.or(before.outbound),
            ..Setup::default()
        })
    }
}

impl From<Reach> for Outbound {
    fn from(reach: Reach) -> Self {
        match reach {
            Reach::None => Self::None,
            Reach::Public => Self::Public,
            Reach::All => Self::All,
        }
    }
}

impl Setup {
    pub(crate) fn of(stack: Option<&StackRecord>) -> Self {
        let remembered = stack.map(|stack| stack.settings[SETTING].to_json());
        let remembered: Self =
            remembered.and_then(|setup| serde_json::from_value(setup).ok()).unwrap_or_default();
        let authority = stack.and_then(|stack| Authority::from_value(&stack.settings[AUTHORITY]));
        Self { authority, stack: stack.map(|stack| (stack.id, true)), ..remembered }
    }

    /// `settings` with this in them.
    pub(crate) fn remember(&self, mut settings: Value) -> Result<Value> {
        if self.listen.is_none() && self.advertise.is_none() && self.guests.is_none() {
            return Ok(settings);
        }
        if let Some(authority) = &self.authority {
            settings = settings.with(AUTHORITY, authority.to_value());
        }
        Ok(settings.with(SETTING, serde_json::to_value(self)?))
    }

    pub(crate) fn callbacks(&self, location: &StackLocation) -> Callbacks {
        let simulated = self.is_simulated(location);
        let tls = self.tls_address().zip(self.authority.as_ref());
        let scheme = if tls.is_some() { "https" } else { "http" };
        let callback = match (self.tls_address(), self.advertise.as_deref(), self.listen) {
            (Some((host, port)), ..) => {
                Some(Callback::Endpoint(format!("{scheme}://{host}:{port}")))
            }
            (None, Some(SWIFT), _) => Some(Callback::Swift),
            (None, Some(url), _) => Some(Callback::Endpoint(url.to_owned())),
            (None, None, Some(listen)) => Some(Callback::Endpoint(format!("http://{listen}"))),
            (None, None, None) => simulated.then(|| Callback::Endpoint(NOWHERE.to_owned())),
        };
        Callbacks {
            callback,
            trust: tls.map(|(_, authority)| authority.trust()),
            moves_guests: self.moves_guests,
            simulated,
            // The embedded sandbox has a new port in each command.
            avoid_swift: location.is_sandbox(),
            booting: self.boot().map(|_| embedded::booting()),
        }
    }

    /// A simulated answer for a guest that runs would be false. Only a deletion may do without it.
    pub(crate) fn require_booting(&self, name: &str) -> Result<()> {
        if self.has_booted() && self.boot().is_none() {
            let refusal = Refusal::new(format!("the servers of stack `{name}` really boot"));
            return Err(refusal.hint("give `--guests boot`".to_owned()));
        }
        Ok(())
    }

    /// The one that guests are answered on, unless any will do.
    pub(crate) fn port(&self) -> Option<u16> {
        self.listen.map(|address| address.port()).filter(|port| *port != 0)
    }

    /// If new servers are to boot, what they may reach.
    pub(crate) fn boot(&self) -> Option<Outbound> {
        (self.guests == Some(Who::Boot))
            .then(|| self.outbound.map(Outbound::from).unwrap_or_default())
    }

    /// Whether the stack's servers were made to boot.
    pub(crate) fn has_booted(&self) -> bool {
        self.listen.is_some_and(|address| address.ip() == SERVICES)
    }

    /// Most deletes need no guest, and an address that is gone must not stand in their way.
    pub(crate) async fn serve_deletion(
        &mut self,
        workspace: &Workspace<'_>,
    ) -> Option<GuestServer> {
        let served = self.serve(workspace).await;
        served.inspect_err(|error| render::diagnostics::warn(error.to_string())).ok().flatten()
    }

    /// Starts to answer guests, if there is an address for that, and settles its port.
    pub(crate) async fn serve(&mut self, workspace: &Workspace<'_>) -> Result<Option<GuestServer>> {
        let Some(address) = self.listen else { return Ok(None) };
        let mut listener = None;
        if !self.has_booted() {
            let bound = TcpListener::bind(address).await.map_err(|error| {
                Refusal::new(format!("could not listen for guests on {address}: {error}"))
                    .hint("free the address, or give another with `--listen`".to_owned())
            })?;
            self.listen = Some(listener.insert(bound).local_addr()?);
        }
        let mut others = workspace.store.stacks().await.unwrap_or_default();
        others.retain(|other| self.stack.is_none_or(|(id, _)| id != other.id));
        self.settle_authority(&workspace.store, &others).await?;
        others.retain(|other| self.is_neighbour(&Self::of(Some(other))));
        let signal_store = WithoutLeftRuns::of(&workspace.store, &others).await;
        let (mut server, own) = (GuestServer::new(Arc::new(signal_store)), self.authority.as_ref());
        match listener {
            Some(listener) => server.answer_on(listener, own)?,
            None => server.answer_on(embedded::listen(workspace.options, address.port())?, own)?,
        }
        // One that cannot be had may be gone, or be covered by the present one.
        for former in self.former.iter().filter(|_| self.moves_guests) {
            if former.ip() == SERVICES {
                let listener = embedded::listen(workspace.options, former.port());
                listener.map_or(Ok(()), |listener| server.answer_on(listener, own))?;
            } else if let Ok(listener) = TcpListener::bind(former).await {
                server.answer_on(listener, own)?;
            }
        }
        // A deployment may be for a server of another stack's, whose guest calls that one's port.
        let mut ports = HashSet::from([address.port()]);
        for other in others.iter().map(|it| Self::of(Some(it))).filter(Self::has_booted) {
            if let Some(port) = other.listen.map(|it| it.port()).filter(|it| ports.insert(*it)) {
                let port = GuestPort::stand_by(embedded::guests_folder(workspace.options)?, port);
                server.answer_on(port, other.authority.as_ref())?;
            }
        }
        Ok(Some(server))
    }

    /// Whether the guests of the other stack may call while this one's are answered.
    fn is_neighbour(&self, other: &Self) -> bool {
        let ports = [self, other].map(|it| it.listen.map(|listen| listen.port()));
        ports[0] == ports[1] || (self.has_booted() && other.has_booted())
    }

    /// Whoever listens at an address answers all the guests that call it. So a stack that comes to
    /// another's address takes that one's authority, unless it has guests that know its own.
    async fn settle_authority(&mut self, store: &dyn Store, others: &[StackRecord]) -> Result<()> {
        let Some((host, _)) = self.tls_address() else { return Ok(()) };
        let is_free = match self.stack {
            None => true,
            Some((_, true)) => false,
            Some((id, false)) => {
                !store.resources(id).await?.iter().any(calor_resources::knows_authority)
            }
        };
        if is_free {
            let others = others.iter().filter(|it| !it.is_deleted()).map(|it| Self::of(Some(it)));
            let mut there = others.filter(|other| other.tls_address() == self.tls_address());
            let shared = there.find_map(|other| other.authority);
            self.authority = shared.or(self.authority.take());
        }
        self.authority.iter_mut().for_each(|authority| authority.vouch_for(&host));
        Ok(())
    }

    /// The host and port at which guests find calor's own TLS, if they do. On loopback there is no
    /// network to hide from.
    fn tls_address(&self) -> Option<(String, u16)> {
        let listen = self.listen?;
        let (given, is_url) = match self.advertise.as_deref() {
            None if listen.ip().is_loopback() => return None,
            None => (listen.to_string(), false),
            Some(SWIFT) => return None,
            Some(given) => {
                given.strip_prefix("https://").map_or((given.into(), false), |it| (it.into(), true))
            }
        };
        let (host, port) = host_and_port(&given)?;
        // Such a URL may be a proxy's, unless it leads straight to the listener.
        let is_direct = port == Some(listen.port()) && !matches!(host, Host::Domain(_));
        (!is_url || is_direct).then(|| (host.to_string(), port.unwrap_or(listen.port())))
    }

    /// Adds a warning to the plan if a change of address leaves guests calling the old one.
    pub(crate) async fn warn_of_stranded(
        &self,
        store: &dyn Store,
        location: &StackLocation,
        plan: &mut Plan,
    ) -> Result<()> {
        let callback = |setup: &Self| setup.callbacks(location).callback;
        let has_moved = |stack: &&StackRecord| callback(&Self::of(Some(stack))) != callback(self);
        let Some(stack) = plan.stack.as_ref().filter(has_moved) else { return Ok(()) };
        let leaves = |action| matches!(action, ChangeAction::Replace | ChangeAction::Delete);
        let leaving = plan.changes.iter().filter(|change| leaves(change.action));
        let leaving: HashSet<_> = leaving.map(|change| &change.address).collect();
        let records = store.resources(stack.id).await?;
        let mut stranded = self.callbacks(location).stranded(&records);
        stranded.retain(|(address, _)| !leaving.contains(address));
        let Some((_, old)) = stranded.first() else { return Ok(()) };
        let names =
            render::some_of(&stranded.iter().map(|(address, _)| address).collect::<Vec<_>>());
        let message = format!("the guests of {names} will go on calling {old}");
        let hint = "keep that address leading here, or add `--move-guests`; a wait handle cannot move, but can be made anew with `--replace ADDRESS`";
        plan.warnings
            .push(Diagnostic::warning(&Span::default(), message).with_hint(hint.to_owned()));
        Ok(())
    }

    fn is_simulated(&self, location: &StackLocation) -> bool {
        self.guests.map_or(location.is_sandbox(), |who| who == Who::Simulated)
    }
}

fn advertised(text: &str) -> Result<String, String> {
    match text {
        SWIFT => Ok(text.to_owned()),
        _ if host_and_port(text).is_some() => Ok(text.to_owned()),
        _ => guest_url(text).map_err(|expected| format!("{expected}, HOST[:PORT], or `{SWIFT}`")),
    }
}

fn host_and_port(text: &str) -> Option<(Host, Option<u16>)> {
    let (host, port) = match text.rsplit_once(':').filter(|_| !text.ends_with(']')) {
        Some((host, port)) => (host, Some(port.parse().ok().filter(|port| *port > 0)?)),
        None => (text, None),
    };
    Some((Host::parse(host).ok().filter(|_| host.chars().all(is_plain))?, port))
}

/// Templates put calor's address in shell commands without quotes.
fn is_plain(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || ":/.-_[]".contains(letter)
}

pub(crate) fn guest_url(text: &str) -> Result<String, &'static str> {
    match Url::parse(text) {
        Ok(url)
            if ["http", "https"].contains(&url.scheme()) && url.as_str().chars().all(is_plain) =>
        {
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        _ => Err("expected an http or https URL with no user, query or special character"),
    }
}
