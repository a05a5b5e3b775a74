//! Who gets in, and from where.

pub(crate) mod entry;
mod guard;
mod links;
mod sessions;

use std::sync::Arc;

use axum::http::{HeaderMap, StatusCode, header};
use calor_api::{Authentication, Service};
use sha2::{Digest, Sha256};
use url::Url;

pub(crate) use self::guard::guard;
pub(crate) use self::links::Links;
pub(crate) use self::sessions::Sessions;
use crate::service::ServiceBackend;
use crate::stack::reading::Readings;
use crate::{ApiError, Backend, Result};

const COOKIE: &str = "calor_session";

pub(crate) struct Console {
    /// The path that the routes are under, with no final slash.
    pub mount: String,
    /// That path as browsers know it, which a proxy may make longer.
    pub root: String,
    pub public: Option<Url>,
    /// Browsers come by HTTPS.
    pub is_secure: bool,
    pub sign_in_method: SignInMethod,
    pub sessions: Sessions,
    pub readings: Readings,
}

pub(crate) enum SignInMethod {
    Keystone(Arc<Service>),
    Link { backend: Arc<dyn Backend>, links: Links },
}

impl Console {
    /// None if the request has no live session.
    pub(crate) async fn backend(&self, headers: &HeaderMap) -> Result<Option<Arc<dyn Backend>>> {
        let token = match session_key(headers) {
            Some(key) => self.sessions.token(key).await?,
            None => None,
        };
        match &self.sign_in_method {
            SignInMethod::Link { backend, .. } => Ok(token.map(|_| backend.clone())),
            SignInMethod::Keystone(service) => {
                match ServiceBackend::open(service, token.as_deref()).await {
                    Ok(backend) => Ok(Some(Arc::new(backend))),
                    // The token has expired, or its user has lost the role.
                    Err(ApiError {
                        status: StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN,
                        ..
                    }) => Ok(None),
                    Err(error) => Err(error),
                }
            }
        }
    }

    pub(crate) fn has_sessions(&self) -> bool {
        !matches!(&self.sign_in_method, SignInMethod::Keystone(service)
            if service.settings().authentication == Authentication::None)
    }

    /// With no key, it takes the cookie away.
    fn cookie(&self, key: Option<&str>) -> String {
        let secure = if self.is_secure { "; Secure" } else { "" };
        let end = if key.is_none() { "; Max-Age=0" } else { "" };
        let (key, root) = (key.unwrap_or_default(), &self.root);
        format!("{COOKIE}={key}; Path={root}; HttpOnly; SameSite=Strict{secure}{end}")
    }
}

fn session_key(headers: &HeaderMap) -> Option<&str> {
    let lines = headers.get_all(header::COOKIE).iter().filter_map(|line| line.to_str().ok());
    let mut cookies = lines.flat_map(|line| line.split(';'));
    cookies.find_map(|cookie| cookie.trim().strip_prefix(COOKIE)?.strip_prefix('='))
}

pub(crate) fn random_key<const BYTES: usize>() -> Result<String> {
    let mut bytes = [0; BYTES];
    getrandom::fill(&mut bytes).map_err(|error| ApiError::internal(&error))?;
    Ok(hex::encode(bytes))
}

pub(crate) fn digest(text: &str) -> String {
    hex::encode(Sha256::digest(text))
}
