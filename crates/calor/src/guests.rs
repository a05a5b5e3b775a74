//! Where a stack's guests call back, and answering them for as long as an operation runs.

use std::collections::HashSet;
use std::fmt::Debug;
use std::net::{Ipv4Addr, SocketAddr};
use std::time::Duration;

use anyhow::Result;
use axum::serve::Listener;
use calor_api::guest;
use calor_engine::{ChangeAction, Plan, StackRecord, Store};
use calor_guests::{Outbound, SERVICES};
use calor_model::{Diagnostic, Span, Value};
use calor_resources::{Callback, Callbacks};
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use url::Url;

use crate::cloud::StackLocation;
use crate::options::socket_address;
use crate::refusal::Refusal;
use crate::workspace::Workspace;
use crate::{embedded, render};

/// The entry of [`StackRecord::settings`] that holds a [`Setup`].
const SETTING: &str = "guests";
const SWIFT: &str = "swift";

/// What simulated guests are told to call. No such name can resolve.
const NOWHERE: &str = "http://simulated.invalid";

/// Long enough for the last signal's answer to leave. Long polls would never end.
const LAST_ANSWERS: Duration = Duration::from_millis(100);

#[derive(Args, Default)]
#[command(next_help_heading = "Guests (the stack remembers these)")]
pub(crate) struct GuestOptions {
    /// Answer deployments' and wait conditions' guests here while the operation runs
    #[arg(long, value_name = "HOST:PORT", value_parser = socket_address)]
    listen: Option<SocketAddr>,

    /// The URL at which guests reach `--listen`, or `swift` if they cannot reach this machine
    #[arg(long, value_name = "URL", value_parser = advertised)]
    advertise: Option<String>,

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
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Setup {
    listen: Option<SocketAddr>,
    advertise: Option<String>,
    guests: Option<Who>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    outbound: Option<Reach>,
}

/// The guest endpoints, being served.
pub(crate) struct GuestServer {
    stop: oneshot::Sender<()>,
    server: JoinHandle<std::io::Result<()>>,
}

impl GuestOptions {
    pub(crate) fn setup(
        &self,
        location: &StackLocation,
        stack: Option<&StackRecord>,
    ) -> Result<Setup> {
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
        };
        let refusal = match (setup.listen, setup.advertise.as_deref()) {
            (None, None) if location.is_sandbox() && !setup.is_simulated(location) => {
                setup.listen = Some((Ipv4Addr::LOCALHOST, 0).into());
                return Ok(setup);
            }
            (None, Some(url)) if url != SWIFT => "`--advertise URL` needs `--listen HOST:PORT`",
            (Some(listen), None) if listen.ip().is_unspecified() => {
                "`--listen` names every address, so `--advertise URL` must name one for guests"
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
        if self.listen.is_some() || self.advertise.is_some() {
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
        Ok(Setup {
            listen: known.or_else(|| Some((SERVICES, fastrand::u16(10_000..)).into())),
            advertise: None,
            guests: Some(Who::Boot),
            outbound: self.outbound.or(before.outbound),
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
        remembered.and_then(|setup| serde_json::from_value(setup).ok()).unwrap_or_default()
    }

    /// `settings` with this in them.
    pub(crate) fn remember(&self, settings: Value) -> Result<Value> {
        if *self == Self::default() {
            return Ok(settings);
        }
        Ok(settings.with(SETTING, serde_json::to_value(self)?))
    }

    pub(crate) fn callbacks(&self, location: &StackLocation) -> Callbacks {
        let simulated = self.is_simulated(location);
        let callback = match (self.advertise.as_deref(), self.listen) {
            (Some(SWIFT), _) => Some(Callback::Swift),
            (Some(url), _) => Some(Callback::Endpoint(url.to_owned())),
            (None, Some(listen)) => Some(Callback::Endpoint(format!("http://{listen}"))),
            (None, None) => simulated.then(|| Callback::Endpoint(NOWHERE.to_owned())),
        };
        // The embedded sandbox has a new port in each command.
        Callbacks {
            callback,
            simulated,
            avoid_swift: location.is_sandbox(),
            ..Callbacks::default()
        }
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

    /// Starts to answer guests, if there is an address for that, and settles its port.
    pub(crate) async fn serve(&mut self, workspace: &Workspace<'_>) -> Result<Option<GuestServer>> {
        let Some(address) = self.listen else { return Ok(None) };
        if self.has_booted() {
            let listener = embedded::listen(workspace.options, address.port())?;
            return Ok(Some(GuestServer::start(&workspace.store, listener)));
        }
        let listener = TcpListener::bind(address).await.map_err(|error| {
            Refusal::new(format!("could not listen for guests on {address}: {error}"))
                .hint("free the address, or give another with `--listen`".to_owned())
        })?;
        self.listen = Some(listener.local_addr()?);
        Ok(Some(GuestServer::start(&workspace.store, listener)))
    }

    /// Adds a warning to the plan if a change of address leaves guests calling the old one.
    pub(crate) async fn warn_of_stranded(
        &self,
        store: &dyn Store,
        location: &StackLocation,
        plan: &mut Plan,
    ) -> Result<()> {
        let Some(stack) = plan.stack.as_ref().filter(|stack| Self::of(Some(stack)) != *self) else {
            return Ok(());
        };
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
        let hint = "keep that address leading here, or make them anew with `--replace ADDRESS`, which loses the data on their own disks";
        plan.warnings
            .push(Diagnostic::warning(&Span::default(), message).with_hint(hint.to_owned()));
        Ok(())
    }

    fn is_simulated(&self, location: &StackLocation) -> bool {
        self.guests.map_or(location.is_sandbox(), |who| who == Who::Simulated)
    }
}

impl GuestServer {
    fn start(store: &dyn Store, listener: impl Listener<Addr: Debug>) -> Self {
        let router = guest::router(store.signal_store(), guest::agent_beside_calor());
        let (stop, stopped) = oneshot::channel();
        let server =
            axum::serve(listener, router).with_graceful_shutdown(async { _ = stopped.await });
        Self { stop, server: tokio::spawn(server.into_future()) }
    }

    pub(crate) async fn close(guest_server: Option<Self>) {
        if let Some(Self { stop, server }) = guest_server {
            drop(stop);
            tokio::time::timeout(LAST_ANSWERS, server).await.ok();
        }
    }
}

fn advertised(text: &str) -> Result<String, String> {
    match text {
        SWIFT => Ok(text.to_owned()),
        _ => guest_url(text).map_err(|expected| format!("{expected}, or `{SWIFT}`")),
    }
}

/// Templates put the URL in shell commands without quotes.
pub(crate) fn guest_url(text: &str) -> Result<String, &'static str> {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || ":/.-_[]".contains(letter);
    match Url::parse(text) {
        Ok(url)
            if ["http", "https"].contains(&url.scheme()) && url.as_str().chars().all(is_plain) =>
        {
            Ok(url.as_str().trim_end_matches('/').to_owned())
        }
        _ => Err("expected an http or https URL with no user, query or special character"),
    }
}
