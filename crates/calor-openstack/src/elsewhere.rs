//! Sessions for other regions and clouds than the one that was signed in to.

use std::collections::BTreeSet;
use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};
use parking_lot::Mutex;

use crate::auth::Token;
use crate::config::quoted;
use crate::session::Connection;
use crate::share::Memo;
use crate::{Config, Error, ErrorKind, HttpTransport, Service, Session, Tls};

type SignIn = dyn Fn() -> BoxFuture<'static, Result<Session, Error>> + Send + Sync;

/// The session whose token a connection uses. One token is good in every region, and a sign-in
/// that took a code or a visit to a browser cannot be repeated.
pub(crate) struct Lender {
    sign_in: Box<SignIn>,
    session: Memo<Session>,
    /// The region whose endpoints come first, where none is configured.
    preferred: Option<String>,
    /// The lender's token, and the same with the borrower's endpoints.
    lent: Mutex<Option<(Arc<Token>, Arc<Token>)>>,
}

impl Session {
    /// The regions that the catalog lists.
    pub async fn regions(&self) -> Result<BTreeSet<String>, Error> {
        Ok(self.connection.token(None).await?.catalog.regions().map(str::to_owned).collect())
    }

    /// The region that is configured, which the catalog must list. Otherwise that of the first
    /// endpoint, if it names one.
    pub async fn region(&self) -> Result<Option<String>, Error> {
        let config = self.config();
        let Some(region) = &config.region else {
            let token = self.connection.token(None).await?;
            return Ok(token.catalog.regions().next().map(str::to_owned));
        };
        let listed = self.regions().await?;
        // Settings for single services can stand in for the catalog.
        if listed.contains(region) || listed.is_empty() || !config.services.is_empty() {
            return Ok(Some(region.clone()));
        }
        let message = format!("{config} has no region `{region}`, only {}", quoted(listed));
        Err(Error::new(ErrorKind::Unsupported, message))
    }

    /// A session that stays with this region, unless this one does so already. With no region
    /// configured, a service that the region lacks is still taken from another.
    pub fn based_in(&self, region: &str) -> Option<Self> {
        match &self.config().region {
            Some(own) if own == region => None,
            Some(_) => Some(self.in_region(region, self.config().tls.clone())),
            None => Some(self.lending(self.config().clone(), Some(region.to_owned()))),
        }
    }

    /// The same user in another region. Only that region's services are called with `tls`.
    pub fn in_region(&self, region: &str, tls: Tls) -> Self {
        self.lending(Config { tls, ..self.config().clone().in_region(region) }, None)
    }

    /// The same user and endpoints, which are called with `tls`. Signing in is not.
    pub fn with_tls(&self, tls: Tls) -> Self {
        let preferred = self.connection.lender.as_ref().and_then(|it| it.preferred.clone());
        self.lending(Config { tls, ..self.config().clone() }, preferred)
    }

    /// A session that signs in by itself. It shares only connections with this one.
    pub fn beside(&self, config: Config) -> Self {
        let mut session = self.derived(config, None);
        session.beneficiary = None;
        session
    }

    /// A session whose token is that of the one that `sign_in` gives, when it is first needed.
    /// The credentials in `config` are not used.
    pub fn deferred<F>(
        &self,
        config: Config,
        sign_in: impl Fn() -> F + Send + Sync + 'static,
    ) -> Self
    where
        F: Future<Output = Result<Session, Error>> + Send + 'static,
    {
        let lender = Lender::new(Box::new(move || sign_in().boxed()), None);
        let mut session = self.derived(config, Some(lender));
        session.beneficiary = None;
        session
    }

    fn lending(&self, config: Config, preferred: Option<String>) -> Self {
        let own = self.clone();
        let sign_in = Box::new(move || std::future::ready(Ok(own.clone())).boxed());
        self.derived(config, Some(Lender::new(sign_in, preferred)))
    }

    fn derived(&self, config: Config, lender: Option<Lender>) -> Self {
        let (mut transport, seed) = self.connection.wire.fork();
        if config.tls != self.config().tls {
            transport = Arc::new(HttpTransport::new(config.tls.clone()));
        }
        let mut connection = Self::with_transport(config, transport, seed).connection;
        if let Some((new, lender)) = Arc::get_mut(&mut connection).zip(lender) {
            // Its addresses come from a catalog, so they are more likely down than wrong.
            new.wire.note_answer();
            new.lender = Some(lender);
        }
        let mut session = self.with_fresh_lookups();
        session.connection = connection;
        session
    }
}

impl Lender {
    fn new(sign_in: Box<SignIn>, preferred: Option<String>) -> Self {
        Self { sign_in, preferred, session: Memo::default(), lent: Mutex::default() }
    }

    /// As [`Connection::token`], for `borrower`.
    pub(crate) fn token<'a>(
        &'a self,
        borrower: &'a Connection,
        rejected: Option<&'a Arc<Token>>,
    ) -> BoxFuture<'a, Result<Arc<Token>, Error>> {
        Box::pin(async move {
            let session = self.session.get(&self.sign_in).await?;
            let is_rejected = |own: &Arc<Token>| rejected.is_some_and(|it| Arc::ptr_eq(it, own));
            let stale = self.lent.lock().clone().filter(|(_, own)| is_rejected(own));
            let token = session.connection.token(stale.as_ref().map(|(it, _)| it)).await?;
            let mut lent = self.lent.lock();
            if let Some((_, own)) = lent.as_ref().filter(|(it, _)| Arc::ptr_eq(it, &token)) {
                return Ok(own.clone());
            }
            let mut own = Token::clone(&token);
            let (project, preferred) = (token.identity.project_id.as_deref(), &self.preferred);
            own.catalog = token.catalog.for_config(&borrower.config, project, preferred.as_deref());
            Ok(lent.insert((token, own.into())).1.clone())
        })
    }
}

impl Config {
    /// The same cloud in another region. What was set for single services led to this one, but
    /// for Keystone, which regions share.
    pub fn in_region(mut self, region: &str) -> Self {
        self.services.retain(|service, _| *service == Service::Identity);
        Self { region: Some(region.to_owned()), ..self }
    }
}
