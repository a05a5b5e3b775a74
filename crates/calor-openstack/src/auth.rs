//! Gets a token from Keystone, and another before it expires.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use secrecy::SecretString;
use serde_json::Value;
use tokio::time::Instant;

use crate::catalog::Catalog;
use crate::session::Connection;
use crate::sign_in::given_token;
use crate::{Config, Credentials, Error, Response};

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
    /// The token is scoped to the whole system.
    pub is_system: bool,
    /// The token comes from a trust or an application credential.
    pub is_delegated: bool,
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
        if let Some(lender) = &self.lender {
            return lender.token(self, rejected).await;
        }
        let is_accepted = |token: &Arc<Token>| rejected.is_none_or(|bad| !Arc::ptr_eq(bad, token));
        let is_fresh = |token: &Arc<Token>| is_accepted(token) && token.is_fresh();
        let renew = |old: Option<Arc<Token>>| {
            Arc::clone(self).renew(old.filter(is_accepted), rejected.cloned())
        };
        self.token.get_if(is_fresh, renew).await
    }

    async fn renew(
        self: Arc<Self>,
        old: Option<Arc<Token>>,
        rejected: Option<Arc<Token>>,
    ) -> Result<Arc<Token>, Error> {
        let is_good = |token: &Arc<Token>| Instant::now() < token.expires_at;
        let outcome = self.sign_in(rejected.as_deref(), old.as_ref().is_some_and(is_good)).await;
        match (outcome, old.filter(is_good)) {
            (Ok(token), _) => Ok(Arc::new(token)),
            (Err(_), Some(old)) => {
                let renew_at = old.expires_at.min(Instant::now() + RENEW_AGAIN);
                Ok(Arc::new(Token { renew_at, ..Token::clone(&old) }))
            }
            (Err(error), None) => Err(error),
        }
    }
}

impl Token {
    pub(crate) fn is_fresh(&self) -> bool {
        Instant::now() < self.renew_at
    }
}

pub(crate) fn read_token(
    config: &Config,
    reply: &Response,
    asked_at: Instant,
) -> Result<Token, Error> {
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
    let usable = match config.credentials.principal() {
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
        is_system: body["system"]["all"] == true,
        is_delegated: ["OS-TRUST:trust", "application_credential"]
            .iter()
            .any(|it| body[it].is_object()),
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
