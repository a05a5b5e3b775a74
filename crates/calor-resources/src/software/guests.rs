//! How a stack's guests reach calor.

use calor_core::{Failure, ResourceRecord};
use calor_model::{Address, Problem, Value};
use calor_openstack::{Service, Session};

use super::reach::{ADDRESS, Trust};
use super::server::{Copies, is_server};
use super::swift::Swift;
use crate::cloud::StepError;

/// What is set up for the guests of one stack.
#[derive(Clone, Debug, Default)]
pub struct Callbacks {
    /// Without one, only the transports that name Swift work.
    pub callback: Option<Callback>,
    pub trust: Option<Trust>,
    /// Servers whose guests call another address are moved to this one.
    pub moves_guests: bool,
    /// calor answers for the guests, and says so in events.
    pub simulated: bool,
    /// Swift's URLs would not last, so a transport that names Swift takes `callback` too.
    pub avoid_swift: bool,
    pub booting: Option<Booting>,
}

/// The cloud boots its servers on this machine.
#[derive(Clone, Debug)]
pub struct Booting {
    /// The host at whose ports calor answers the guests of the state's other stacks too.
    pub host: String,
    /// What to do about an image that it does not have, and about too little memory.
    pub image_hint: fn(&str) -> String,
    pub memory_hint: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Callback {
    /// The URL, with no final slash, under which guests find calor's endpoints.
    Endpoint(String),
    Swift,
}

/// What the types that deal with guests share.
pub(crate) struct Guests {
    pub(crate) callbacks: Callbacks,
    session: Option<Session>,
    pub(super) swift: Swift,
    pub(super) copies: Copies,
}

impl Callbacks {
    /// The servers and handles that gave their guests another address than this, each with that one.
    pub fn stranded<'a>(&self, records: &'a [ResourceRecord]) -> Vec<(&'a Address, &'a str)> {
        let is_stale = |given: &&str| !self.answers_at(given);
        let is_moved = |record: &ResourceRecord| self.moves_guests && is_server(&record.data);
        let live = records.iter().filter(|record| !record.superseded && !is_moved(record));
        live.filter_map(|record| {
            Some((&record.address, record.data[ADDRESS].as_str().filter(is_stale)?))
        })
        .collect()
    }
}

impl Callback {
    /// For events: "to 10.0.0.1:8004", "through Swift".
    pub(super) fn destination(&self) -> String {
        match self {
            Self::Endpoint(address) => format!("to {address}"),
            Self::Swift => "through Swift".to_owned(),
        }
    }

    pub(super) fn address(&self) -> Option<&str> {
        if let Self::Endpoint(address) = self { Some(address) } else { None }
    }
}

impl Guests {
    pub(crate) fn new(session: Option<Session>, callbacks: Callbacks) -> Self {
        Self { swift: Swift::new(session.clone()), copies: Copies::default(), session, callbacks }
    }

    /// Where calor answers, if it does, for a caller that cannot be given its certificate.
    pub(crate) fn address(&self) -> Option<String> {
        Some(self.callbacks.reach(false)?.address)
    }

    pub(super) fn session(&self) -> Option<&Session> {
        self.session.as_ref()
    }

    /// What carries a `software_config_transport` or a `signal_transport`, if anything does.
    pub(super) async fn carrier(&self, transport: &Value) -> Result<Option<Callback>, Failure> {
        let session =
            self.session().filter(|_| names_swift(transport) && !self.callbacks.avoid_swift);
        match session {
            Some(session) if has_swift(session).await? => Ok(Some(Callback::Swift)),
            _ => Ok(self.callbacks.callback.clone()),
        }
    }

    pub(super) async fn require_carrier(&self, transport: &Value) -> Result<Callback, Failure> {
        match (self.carrier(transport).await?, self.session()) {
            (Some(Callback::Swift), Some(session)) if !has_swift(session).await? => {
                let failure =
                    Failure::new("guests are to call through Swift, which this cloud lacks");
                Err(failure.with_hint("give `--listen HOST:PORT` instead".to_owned()))
            }
            (Some(carrier), _) => Ok(carrier),
            (None, _) => Err(no_callback()),
        }
    }

    /// The address for a guest that is adopted, when nothing may be made in Swift.
    pub(crate) fn require_endpoint(&self) -> Result<String, Failure> {
        self.address().ok_or_else(|| {
            Failure::new("its guests need an address to call from now on")
                .with_hint("give `--advertise URL`, with the service's URL for guests".to_owned())
        })
    }

    /// Refuses a plan in which a guest would have nowhere to send its signal.
    pub(super) async fn preflight(&self, transport: &Value) -> Vec<Problem> {
        if !transport.is_known() || transport.as_str() == Some("NO_SIGNAL") {
            return Vec::new();
        }
        let failure = self.require_carrier(transport).await.err();
        failure.map(|failure| StepError::from(failure).into_problem()).into_iter().collect()
    }
}

pub(super) fn names_swift(transport: &Value) -> bool {
    matches!(transport.as_str(), Some("POLL_TEMP_URL" | "TEMP_URL_SIGNAL"))
}

pub(super) fn no_callback() -> Failure {
    Failure::new("a guest has to call back for this, and no address is set up for that").with_hint(
        "give `--listen HOST:PORT`, with `--advertise HOST` if guests know it by another address; \
         if they cannot reach this machine, give `--advertise swift`"
            .to_owned(),
    )
}

async fn has_swift(session: &Session) -> Result<bool, StepError> {
    Ok(session.has_service(Service::ObjectStore).await?)
}
