//! The handle through which a cloud is called.

use std::collections::BTreeSet;
use std::sync::Arc;

use http::Method;
use secrecy::{ExposeSecret, SecretString};
use url::Url;

use crate::auth::Token;
use crate::catalog::Endpoint;
use crate::discovery::Versions;
use crate::share::{Batches, Keyed, Lookups, Memo, Pollers};
use crate::sign_in::{Memory, SharedMemory};
use crate::wire::{Call, Wire};
use crate::{
    Config, Error, ErrorKind, HttpTransport, Identity, Request, Response, Service, Transport,
};

/// One user's access to one cloud. Clones are cheap and share everything.
#[derive(Clone)]
pub struct Session {
    pub(crate) connection: Arc<Connection>,
    pub(crate) lookups: Arc<Lookups>,
    pub(crate) parent: Option<Arc<str>>,
    /// The project that names are looked up for, if that is not the token's.
    pub(crate) beneficiary: Option<Arc<str>>,
    is_probing: bool,
}

/// What stays true from one operation to the next.
pub(crate) struct Connection {
    pub(crate) config: Config,
    pub(crate) wire: Wire,
    /// With one, the connection does not sign in.
    pub(crate) lender: Option<crate::elsewhere::Lender>,
    /// Another user, who asks Keystone about a token that was given.
    pub(crate) validator: Option<Session>,
    pub(crate) token: Memo<Arc<Token>>,
    pub(crate) memory: SharedMemory,
    pub(crate) versions: Keyed<Service, Memo<Versions>>,
    pub(crate) extensions: Memo<Arc<BTreeSet<String>>>,
    pub(crate) batches: Batches,
    pub(crate) pollers: Pollers,
}

macro_rules! methods {
    ($($name:ident: $method:ident),*) => {$(
        #[doc = concat!("Starts a `", stringify!($method), "`. See [`Session::request`].")]
        pub fn $name(&self, service: Service, path: impl IntoIterator<Item = impl AsRef<str>>) -> Request {
            self.request(Method::$method, service, path)
        }
    )*};
}

impl Session {
    /// Sends nothing and reads no file.
    pub fn new(config: Config) -> Self {
        let transport = Arc::new(HttpTransport::new(config.tls.clone()));
        Self::with_transport(config, transport, fastrand::u64(..))
    }

    /// `seed` fixes the jitter of retries, which is the only thing here that is random.
    pub fn with_transport(config: Config, transport: Arc<dyn Transport>, seed: u64) -> Self {
        let connection = Connection {
            wire: Wire::new(transport, config.to_string(), seed),
            memory: Memory::of(&config),
            config,
            lender: None,
            validator: None,
            token: Memo::default(),
            versions: Keyed::default(),
            extensions: Memo::default(),
            batches: Batches::default(),
            pollers: Pollers::default(),
        };
        Self {
            connection: Arc::new(connection),
            lookups: Arc::default(),
            parent: None,
            beneficiary: None,
            is_probing: false,
        }
    }

    /// Has `validator` look up the given token first, since that of an impersonating trust may
    /// not look itself up. It must be called before the session is cloned.
    pub fn validated_by(mut self, validator: &Session) -> Self {
        if let Some(connection) = Arc::get_mut(&mut self.connection) {
            connection.validator = Some(validator.probing());
        }
        self
    }

    /// The same token and connections, with no memory of what [`Session::find`] has found.
    /// Take one for each operation, since names come to mean other things.
    pub fn with_fresh_lookups(&self) -> Self {
        Self { lookups: Arc::default(), ..self.clone() }
    }

    /// The same session, for collections inside one parent, such as a pool's members. Those take
    /// neither bulk creates nor shared polls.
    pub fn under(&self, parent: &str) -> Self {
        Self { parent: Some(parent.into()), ..self.with_fresh_lookups() }
    }

    /// An administrator's session, in which [`Session::find`] gives what a name means to a member
    /// of another project.
    pub fn on_behalf_of(&self, project_id: &str) -> Self {
        Self { beneficiary: Some(project_id.into()), ..self.with_fresh_lookups() }
    }

    /// The same session, in which every request is [probing](Request::probing).
    pub fn probing(&self) -> Self {
        Self { is_probing: true, ..self.clone() }
    }

    pub fn config(&self) -> &Config {
        &self.connection.config
    }

    /// The user and project of our token. Authenticates if that has not been done.
    pub async fn identity(&self) -> Result<Identity, Error> {
        Ok(self.connection.token(None).await?.identity.clone())
    }

    /// The same, if it is known with no request.
    pub fn known_identity(&self) -> Option<Identity> {
        self.connection.token.peek().map(|token| token.identity.clone())
    }

    pub async fn project_id(&self) -> Result<String, Error> {
        self.identity().await?.project_id.ok_or_else(|| {
            Error::new(ErrorKind::Unauthorized, format!("{} names no project", self.config()))
        })
    }

    /// The current token, for handing to another client.
    pub async fn token(&self) -> Result<SecretString, Error> {
        Ok(self.connection.token(None).await?.secret.clone())
    }

    /// When the current token stops working.
    pub async fn token_expiry(&self) -> Result<tokio::time::Instant, Error> {
        Ok(self.connection.token(None).await?.expires_at)
    }

    /// The URL that the service's request paths are relative to.
    pub async fn endpoint(&self, service: Service) -> Result<Url, Error> {
        Ok(self.connection.token(None).await?.catalog.endpoint(service)?.root.clone())
    }

    /// Starts a request. Each item of `path` is one segment, whatever text it holds:
    /// `["servers", id, "action"]`.
    pub fn request(
        &self,
        method: Method,
        service: Service,
        path: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Request {
        let path = path.into_iter().map(|segment| segment.as_ref().to_owned()).collect();
        let request = Request::new(Arc::clone(&self.connection), method, service, path);
        if self.is_probing { request.probing() } else { request }
    }

    methods!(get: GET, head: HEAD, post: POST, put: PUT, patch: PATCH, delete: DELETE);
}

impl std::fmt::Debug for Session {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "session with {}", self.config())
    }
}

impl Connection {
    pub(crate) fn call(&self, service: Service, method: Method) -> Call {
        Call::new(service, method, self.config.timeout)
    }

    /// Sends a call with our token, and once more with a new one if that is refused.
    pub(crate) async fn send(
        self: &Arc<Self>,
        call: &Call,
        locate: impl Fn(&Endpoint) -> Result<Url, Error>,
    ) -> Result<Response, Error> {
        let mut rejected = None;
        loop {
            let mut token = self.token(rejected.as_ref()).await?;
            let url = locate(token.catalog.endpoint(call.service)?)?;
            // The token may be renewed while the call waits for its turn.
            let authorize = |call: &mut Call| {
                if let Some(latest) = self.token.peek() {
                    token = latest;
                }
                call.put_token("x-auth-token", &token.secret)
            };
            let outcome = self.wire.send(call.clone(), &url, authorize).await;
            match outcome.map_err(|error| error.hiding(token.secret.expose_secret())) {
                Err(error) if error.kind() == ErrorKind::Unauthorized => {
                    if rejected.replace(token).is_some() {
                        return Err(
                            error.with_context(format!("{} refused a fresh token", self.config))
                        );
                    }
                }
                outcome => return outcome,
            }
        }
    }
}
