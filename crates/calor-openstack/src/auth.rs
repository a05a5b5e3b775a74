//! Gets a token from Keystone, and another before it expires.

use std::sync::Arc;
use std::time::Duration;

use http::Method;
use jiff::Timestamp;
use secrecy::{ExposeSecret, SecretString};
use serde_json::{Value, json};
use tokio::time::Instant;

use crate::catalog::{Catalog, Endpoint};
use crate::session::Connection;
use crate::wire::Call;
use crate::{Config, Credentials, Domain, Error, ErrorKind, Named, Response, Scope, Service};

const RENEW_EARLY: Duration = Duration::from_secs(120);
/// How long to go on with a token that is still good after failing to renew it.
const RENEW_AGAIN: Duration = Duration::from_secs(15);
const LONGEST_LIFE: Duration = Duration::from_secs(365 * 86_400);

/// Who the cloud says that we are.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub user_id: String,
    pub user_name: String,
    /// Absent if the token is not scoped to a project.
    pub project_id: Option<String>,
    pub project_name: Option<String>,
    pub roles: Vec<String>,
}

#[derive(Clone)]
pub(crate) struct Token {
    pub(crate) secret: SecretString,
    pub(crate) identity: Identity,
    pub(crate) catalog: Catalog,
    renew_at: Instant,
    pub(crate) expires_at: Instant,
}

impl Connection {
    /// A token other than `rejected`. Callers that need a new one share a single request.
    pub(crate) async fn token(
        self: &Arc<Self>,
        rejected: Option<&Arc<Token>>,
    ) -> Result<Arc<Token>, Error> {
        let is_accepted = |token: &Arc<Token>| rejected.is_none_or(|bad| !Arc::ptr_eq(bad, token));
        let is_fresh = |token: &Arc<Token>| is_accepted(token) && Instant::now() < token.renew_at;
        let renew = |old: Option<Arc<Token>>| Arc::clone(self).renew(old.filter(is_accepted));
        self.token.get_if(is_fresh, renew).await
    }

    async fn renew(self: Arc<Self>, old: Option<Arc<Token>>) -> Result<Arc<Token>, Error> {
        let is_good = |token: &Arc<Token>| Instant::now() < token.expires_at;
        let (mut call, started) = (token_call(&self.config)?, Instant::now());
        call.optional = old.as_ref().is_some_and(is_good);
        let mut url = Endpoint::new(Service::Identity, &self.config.auth_url, None).root;
        url.set_path(&format!("{}/auth/tokens", url.path()));
        let reply = self.wire.send(call, &url, |_| Ok(())).await;
        match (
            reply.and_then(|reply| read_token(&self.config, &reply, started)),
            old.filter(is_good),
        ) {
            (Ok(token), _) => Ok(Arc::new(token)),
            (Err(_), Some(old)) => {
                let renew_at = old.expires_at.min(Instant::now() + RENEW_AGAIN);
                Ok(Arc::new(Token { renew_at, ..Token::clone(&old) }))
            }
            (Err(error), None) => Err(self.explain(error)),
        }
    }

    /// The caller's own request was never sent, so Keystone's 404 or 500 must not pass for its.
    fn explain(&self, error: Error) -> Error {
        let kind = if error.is_refusal() || error.kind() == ErrorKind::Unauthorized {
            ErrorKind::Unauthorized
        } else {
            ErrorKind::Unreachable
        };
        let error = match error.status() {
            None => error,
            // This reply echoes nothing, and masking a password that is also a word would reveal it.
            Some(401) => error.with_context(format!("{} refused the credentials", self.config)),
            Some(_) => (error.hiding(self.config.credentials.secret().expose_secret()))
                .with_context(format!("cannot authenticate with {}", self.config)),
        };
        error.with_kind(kind)
    }
}

/// Trust and application credential tokens cannot be traded, so a bare token is only looked up.
fn given_token(config: &Config) -> Option<&SecretString> {
    match (&config.credentials, &config.scope) {
        (Credentials::Token(token), Scope::Implied) => Some(token),
        _ => None,
    }
}

fn token_call(config: &Config) -> Result<Call, Error> {
    let mut call = Call::new(Service::Identity, Method::GET, config.timeout);
    if let Some(token) = given_token(config) {
        call.put_token("x-auth-token", token)?;
        call.put_token("x-subject-token", token)?;
    } else {
        // It stays repeatable: a spare token does no harm.
        call.method = Method::POST;
        call.put_json(&token_request(config));
    }
    Ok(call)
}

fn token_request(config: &Config) -> Value {
    const APPLICATION: &str = "application_credential";
    let secret = config.credentials.secret().expose_secret();
    let (method, proof) = match &config.credentials {
        Credentials::Password { user, .. } => {
            let mut user = named(user);
            user["password"] = secret.into();
            ("password", json!({"user": user}))
        }
        Credentials::Application { id, .. } => (APPLICATION, json!({"id": id, "secret": secret})),
        Credentials::NamedApplication { user, name, .. } => {
            (APPLICATION, json!({"name": name, "user": named(user), "secret": secret}))
        }
        Credentials::Token(_) => ("token", json!({"id": secret})),
    };
    let mut auth = json!({"identity": {"methods": [method], method: proof}});
    match &config.scope {
        // Keystone refuses an application credential that names any scope.
        _ if method == APPLICATION => {}
        Scope::Implied => {}
        Scope::Project(project) => auth["scope"] = json!({"project": named(project)}),
        Scope::Domain(scope) => auth["scope"] = json!({"domain": domain(scope)}),
        Scope::Trust(id) => auth["scope"] = json!({"OS-TRUST:trust": {"id": id}}),
    }
    json!({"auth": auth})
}

fn named(named: &Named) -> Value {
    match named {
        Named::Id(id) => json!({"id": id}),
        Named::Name { name, domain: within } => json!({"name": name, "domain": domain(within)}),
    }
}

fn domain(domain: &Domain) -> Value {
    match domain {
        Domain::Id(id) => json!({"id": id}),
        Domain::Name(name) => json!({"name": name}),
    }
}

fn read_token(config: &Config, reply: &Response, asked_at: Instant) -> Result<Token, Error> {
    let body = reply.field("token")?;
    let text = |value: &Value| value.as_str().map(str::to_owned);
    let time = |key: &str| body[key].as_str().and_then(timestamp);
    let missing = |what: &str| reply.unreadable(&format!("has no {what}"));

    // The lifetime is measured on the cloud's clock alone.
    let (secret, now) = match given_token(config) {
        Some(token) => (token.clone(), reply.date()),
        None => (
            reply.header("x-subject-token").ok_or_else(|| missing("token"))?.into(),
            time("issued_at").unwrap_or_else(|| reply.date()),
        ),
    };
    let life = time("expires_at").ok_or_else(|| missing("expiry time"))?.duration_since(now);
    let life = Duration::try_from(life).unwrap_or_default().min(LONGEST_LIFE);
    let usable = match config.credentials {
        // Trading a token again would not give a later expiry.
        Credentials::Token(_) => LONGEST_LIFE,
        _ => life - RENEW_EARLY.min(life / 2),
    };
    let roles = body["roles"].as_array().into_iter().flatten();
    let identity = Identity {
        user_id: text(&body["user"]["id"]).ok_or_else(|| missing("user"))?,
        user_name: text(&body["user"]["name"]).unwrap_or_default(),
        project_id: text(&body["project"]["id"]),
        project_name: text(&body["project"]["name"]),
        roles: roles.filter_map(|role| text(&role["name"])).collect(),
    };
    let catalog = Catalog::new(config, &body["catalog"], identity.project_id.as_deref());
    Ok(Token {
        secret,
        identity,
        catalog,
        renew_at: asked_at + usable,
        expires_at: asked_at + life,
    })
}

/// A time with no zone is UTC.
fn timestamp(text: &str) -> Option<Timestamp> {
    text.parse().or_else(|_| format!("{text}Z").parse()).ok()
}
