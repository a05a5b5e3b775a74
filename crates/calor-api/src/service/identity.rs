//! Who is calling. The service's user asks Keystone or, if it lacks the role, the token itself does.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use axum::http::StatusCode;
use calor_model::Value;
use calor_openstack::{Config, Credentials, ErrorKind, Identity, Scope, Session, Transport};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use tokio::time::Instant;

use super::{Authentication, Settings};
use crate::error::{ApiError, Result};

type TokenDigest = [u8; 32];

const MOST_CACHED: usize = 10_000;
/// Heat gives this role to the users that it makes for guests.
const GUEST_ROLE: &str = "heat_stack_user";

/// Each may do all that the ones before it may.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Reader,
    Member,
    Admin,
}

#[derive(Clone)]
pub struct Caller {
    pub user_id: String,
    pub user_name: String,
    pub project_id: String,
    pub access: Access,
    /// As Keystone names them.
    pub roles: Vec<String>,
    /// Its token is scoped to the system. `project_id` is then the one that it asks about.
    pub is_system: bool,
    pub(super) is_in_admin_project: bool,
    /// Its token is a trust's or an application credential's.
    pub is_delegated: bool,
    pub session: Session,
}

pub(crate) struct Keystone {
    /// The service's own user.
    pub(super) own: Session,
    /// The one that trusts are made out to.
    pub(super) trustee: Session,
    pub(super) settings: Settings,
    transport: Arc<dyn Transport>,
    /// By the token's hash, each until it must be validated again.
    cache: Mutex<HashMap<TokenDigest, (Arc<Caller>, Instant)>>,
}

impl Access {
    pub fn name(self) -> &'static str {
        match self {
            Self::Reader => "reader",
            Self::Member => "member",
            Self::Admin => "admin",
        }
    }
}

impl Caller {
    pub(crate) fn require(&self, least: Access) -> Result<()> {
        if self.access < least {
            return Err(ApiError::forbidden(format!("this takes the role `{}`", least.name())));
        }
        Ok(())
    }

    pub(crate) fn reaches(&self, project_id: &str) -> bool {
        self.access == Access::Admin || self.project_id == project_id
    }

    /// Whether its token is of this project.
    pub(crate) fn is_in(&self, project_id: &str) -> bool {
        !self.is_system && self.project_id == project_id
    }

    /// A secret can be a password or a URL that takes signals, so a reader is shown none.
    pub(crate) fn shown(&self, value: &Value) -> Value {
        if self.access == Access::Reader { value.masked() } else { value.clone() }
    }
}

impl Keystone {
    pub(super) fn new(account: Config, transport: Arc<dyn Transport>, settings: &Settings) -> Self {
        let own = Session::with_transport(account, transport.clone(), fastrand::u64(..));
        let signed_in =
            |config: Config| Session::with_transport(config, transport.clone(), fastrand::u64(..));
        let trustee = settings.trustee.clone().map_or_else(|| own.clone(), signed_in);
        Self { own, trustee, settings: settings.clone(), transport, cache: Mutex::default() }
    }

    pub(crate) fn url(&self) -> &url::Url {
        &self.own.config().auth_url
    }

    /// It only warns, as Keystone may come up after the service does.
    pub(super) async fn check_own_user(&self) {
        if let Err(error) = self.own.identity().await.and(self.trustee.identity().await) {
            tracing::warn!(%error, "the service's own user cannot sign in, so no trust can be made");
        }
        if !self.takes_trusts() && self.settings.authentication == Authentication::Keystone {
            tracing::warn!("an application credential can use no trust: set `trustee_cloud`");
        }
    }

    pub(crate) async fn authenticate(&self, token: Option<&str>) -> Result<Arc<Caller>> {
        if self.settings.authentication == Authentication::None {
            return self.caller(self.own.clone()).await.map(Arc::new);
        }
        let token = token.filter(|token| !token.is_empty());
        let token = token.ok_or_else(|| unauthorized("send a token in `X-Auth-Token`"))?;
        let (hash, now) = (Sha256::digest(token).into(), Instant::now());
        let cache = || self.cache.lock();
        if let Some((caller, _)) = cache().get(&hash).filter(|(_, until)| now < *until) {
            return Ok(caller.clone());
        }
        let caller = self.caller(self.session(Credentials::Token(token.into()), Scope::Implied));
        let caller = Arc::new(caller.await?);
        let life = caller.session.token_expiry().await.map_err(refusal)?.duration_since(now);
        let until = now + life.min(Duration::from_secs(self.settings.token_cache_seconds));
        let mut cache = cache();
        if cache.len() >= MOST_CACHED {
            cache.clear();
        }
        cache.insert(hash, (caller.clone(), until));
        Ok(caller)
    }

    /// The service's cloud, as someone else.
    pub(super) fn session(&self, credentials: Credentials, scope: Scope) -> Session {
        let config = Config { credentials, scope, ..self.own.config().clone() };
        let config = Config { origin: calor_openstack::Origin::Program, ..config };
        Session::with_transport(config, self.transport.clone(), fastrand::u64(..))
            .validated_by(&self.own)
    }

    async fn caller(&self, session: Session) -> Result<Caller> {
        let identity = session.identity().await.map_err(refusal)?;
        let Identity { is_system, is_delegated, .. } = identity;
        let has = |name: &str| identity.roles.iter().any(|role| role.eq_ignore_ascii_case(name));
        let no_project = || ApiError::forbidden("the token is not scoped to a project");
        let of_system = (is_system && has("admin")).then(String::new);
        let project_id = identity.project_id.or(of_system).ok_or_else(no_project)?;
        let Settings { admin_project, member_roles, .. } = &self.settings;
        let is_in_admin_project = admin_project.as_ref().is_none_or(|id| *id == project_id);
        let is_admin = has("admin") && (is_system || is_in_admin_project);
        let access = if has("admin") || member_roles.iter().any(|role| has(role)) {
            Access::Member
        } else if has("reader") && !has(GUEST_ROLE) {
            Access::Reader
        } else {
            return Err(ApiError::forbidden("the token has no role that gives access to stacks"));
        };
        let (user_id, user_name, roles) = (identity.user_id, identity.user_name, identity.roles);
        let caller = Caller {
            user_id,
            user_name,
            project_id,
            access,
            roles,
            is_system,
            is_in_admin_project,
            is_delegated,
            session,
        };
        match is_admin && self.settings.policy.allows(&caller, super::policy::IS_ADMIN) {
            true => Ok(Caller { access: Access::Admin, ..caller }),
            false if is_system => Err(no_project()),
            false => Ok(caller),
        }
    }
}

fn unauthorized(message: &str) -> ApiError {
    ApiError::new(StatusCode::UNAUTHORIZED, "Unauthorized", message)
}

pub(super) fn refusal(error: calor_openstack::Error) -> ApiError {
    if matches!(error.kind(), ErrorKind::Unauthorized | ErrorKind::BadRequest) {
        return unauthorized("Keystone does not accept the token");
    }
    tracing::error!(%error, "Keystone did not answer");
    ApiError::unavailable("Keystone cannot be reached; try again")
}
