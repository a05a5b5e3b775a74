//! How an operation acts for its caller once the request is over. No password is involved.

use calor_openstack::{Credentials, Error, Scope, Service, Session};
use jiff::Timestamp;
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::Caller;
use super::identity::{Keystone, refusal};
use crate::error::Result;

/// The start of the year 2200.
const EARLIEST_EXPIRY: i64 = 7_258_118_400;

/// It has no `Debug`, as it may hold a token.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Delegation {
    /// The id of a trust in the service's own user.
    Trust(String),
    /// The caller could make no trust, so the operation has the token's lifetime.
    Token(String),
    /// There is no authentication.
    Own,
}

impl Delegation {
    pub(super) fn trust_id(&self) -> Option<&str> {
        match self {
            Self::Trust(id) => Some(id),
            Self::Token(_) | Self::Own => None,
        }
    }
}

impl Keystone {
    /// Also says whether it is certain that no other trust was made.
    pub(super) async fn delegate(
        &self,
        caller: &Caller,
        marker: &str,
    ) -> Result<(Delegation, bool)> {
        match self.make_trust(caller, marker).await {
            Ok(id) => Ok((Delegation::Trust(id), true)),
            Err(error) => {
                tracing::warn!(%error, "no trust was made, so the operation runs on the token");
                let token = caller.session.token().await.map_err(refusal)?;
                let is_refused = error.status().is_some_and(|status| status < 500);
                Ok((Delegation::Token(token.expose_secret().to_owned()), is_refused))
            }
        }
    }

    /// The ids of the trusts in the service's user that bear `marker`.
    pub(super) async fn trusts_marked(&self, marker: &str) -> Result<Vec<String>> {
        let listed = async {
            let request = self.own.get(Service::Identity, ["OS-TRUST", "trusts"]);
            request
                .query("trustee_user_id", &self.own.identity().await?.user_id)
                .list("trusts")
                .await
        };
        let trusts = listed.await.map_err(refusal)?;
        let marked = trusts.iter().filter(|trust| bears(trust, marker));
        Ok(marked.filter_map(|trust| Some(trust["id"].as_str()?.to_owned())).collect())
    }

    pub(super) fn session_of(&self, delegation: &Delegation) -> Session {
        match delegation {
            Delegation::Trust(id) => {
                self.session(self.own.config().credentials.clone(), Scope::Trust(id.clone()))
            }
            Delegation::Token(token) => {
                self.session(Credentials::Token(token.as_str().into()), Scope::Implied)
            }
            Delegation::Own => self.own.clone(),
        }
    }

    /// Only its maker may delete a trust: `caller` if it is theirs, or else the trust itself.
    pub(super) async fn revoke(&self, delegation: &Delegation, caller: Option<&Session>) {
        let Delegation::Trust(id) = delegation else { return };
        let mut refusal = None;
        for session in caller.into_iter().chain([&self.session_of(delegation)]) {
            match session.delete(Service::Identity, ["OS-TRUST", "trusts", id]).send().await {
                Ok(_) => return,
                Err(error) => refusal = Some(error.to_string()),
            }
        }
        tracing::warn!(trust = id, error = refusal, "a trust could not be deleted");
    }

    async fn make_trust(&self, caller: &Caller, marker: &str) -> Result<String, Error> {
        let roles: Vec<_> = caller.roles.iter().map(|name| json!({"name": name})).collect();
        let trust = json!({"trust": {
            "trustor_user_id": caller.user_id,
            "trustee_user_id": self.own.identity().await?.user_id,
            "project_id": caller.project_id,
            "impersonation": true,
            "roles": roles,
            "expires_at": expiry(marker).to_string(),
        }});
        let request = caller.session.post(Service::Identity, ["OS-TRUST", "trusts"]).body(trust);
        Ok(request.field("trust").await?["id"].as_str().unwrap_or_default().to_owned())
    }
}

/// A trust bears its marker as a distant expiry, one second of some four thousand years. It has no
/// field for text: given one, Keystone 2025.1 makes the trust, answers 400, and can list it no more.
fn expiry(marker: &str) -> Timestamp {
    let start = Sha256::digest(marker).first_chunk().copied().unwrap_or_default();
    let seconds = (u64::from_be_bytes(start) >> 27).cast_signed();
    Timestamp::from_second(EARLIEST_EXPIRY + seconds).unwrap_or(Timestamp::MAX)
}

/// A note in the state may be from when the marker was a description.
fn bears(trust: &Value, marker: &str) -> bool {
    let expires_at = trust["expires_at"].as_str().and_then(|text| text.parse::<Timestamp>().ok());
    expires_at == Some(expiry(marker)) || trust["description"] == marker
}
