//! How an operation acts for its caller once the request is over. No password is involved.

use std::collections::{BTreeMap, BTreeSet};

use calor_openstack::{Credentials, Error, ErrorKind, Scope, Service, Session};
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
    /// The id of one that was made for Heat, whose user the service has. It is never deleted.
    Inherited(String),
    /// The caller could make no trust, so the operation has the token's lifetime.
    Token(String),
    /// There is no authentication.
    Own,
}

/// A trust that the service has made for a stack.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Trust {
    pub id: String,
    /// Empty if that was not recorded.
    pub user_id: String,
    pub roles: BTreeSet<String>,
    /// Aodh and Magnum can make trusts of their own from it.
    pub redelegates: bool,
}

impl Trust {
    pub(super) fn of(caller: &Caller, id: String, redelegates: bool) -> Self {
        let (user_id, roles) = (caller.user_id.clone(), caller.roles.iter().cloned().collect());
        Self { id, user_id, roles, redelegates }
    }

    /// Whether it gives just what the caller could delegate now.
    pub(super) fn stands_for(&self, caller: &Caller) -> bool {
        !caller.is_delegated && *self == Self::of(caller, self.id.clone(), self.redelegates)
    }
}

impl Caller {
    pub(super) async fn lend_token(&self) -> Result<Delegation> {
        let token = self.session.token().await.map_err(refusal)?;
        Ok(Delegation::Token(token.expose_secret().to_owned()))
    }
}

impl Keystone {
    /// Also says whether it is certain that no other trust was made.
    pub(super) async fn delegate(
        &self,
        caller: &Caller,
        marker: Option<&str>,
    ) -> Result<(Delegation, bool)> {
        if !self.takes_trusts() {
            return Ok((caller.lend_token().await?, true));
        }
        match self.make_trust(caller, marker).await {
            Ok(id) => Ok((Delegation::Trust(id), true)),
            Err(error) => {
                tracing::warn!(%error, "no trust was made, so the operation runs on the token");
                let is_refused = error.status().is_some_and(|status| status < 500);
                Ok((caller.lend_token().await?, is_refused))
            }
        }
    }

    /// The ids of the trusts in the service's user that bear `marker`.
    pub(super) async fn trusts_marked(&self, marker: &str) -> Result<Vec<String>> {
        let trusts = self.trusts().await?;
        let marked = trusts.iter().filter(|trust| bears(trust, marker));
        Ok(marked.filter_map(|trust| Some(trust["id"].as_str()?.to_owned())).collect())
    }

    /// One of Heat's trusts for the project, if it is plain whose the stack is: `owner`'s, or else
    /// that of the only user who has given one, unless that is an administrator.
    pub(super) async fn inherit(
        &self,
        project_id: &str,
        owner: Option<&str>,
    ) -> Result<Option<Delegation>> {
        let mut trusts = self.trusts().await?;
        trusts.retain(|it| {
            it["project_id"] == project_id
                && it["impersonation"] == true
                && it["expires_at"].is_null()
        });
        let by_user: BTreeMap<_, _> =
            trusts.iter().map(|it| (it["trustor_user_id"].as_str(), it["id"].as_str())).collect();
        for id in by_user.values().flatten().filter(|_| owner.is_some() || by_user.len() == 1) {
            let delegation = Delegation::Inherited((*id).to_owned());
            let Some(session) = self.working_session(&delegation).await? else { continue };
            let user = session.identity().await.map_err(refusal)?;
            let is_admin = user.roles.iter().any(|role| role.eq_ignore_ascii_case("admin"));
            if owner.map_or(!is_admin, |owner| owner == user.user_name) {
                return Ok(Some(delegation));
            }
        }
        Ok(None)
    }

    /// None if it has expired, or its user has gone or has lost a role.
    pub(super) async fn working_session(&self, delegation: &Delegation) -> Result<Option<Session>> {
        let session = self.session_of(delegation);
        match session.identity().await {
            Ok(_) => Ok(Some(session)),
            Err(error) if error.kind() == ErrorKind::Unauthorized => Ok(None),
            Err(error) => Err(refusal(error)),
        }
    }

    pub(super) fn session_of(&self, delegation: &Delegation) -> Session {
        match delegation {
            Delegation::Trust(id) | Delegation::Inherited(id) => {
                self.session(self.trustee.config().credentials.clone(), Scope::Trust(id.clone()))
            }
            Delegation::Token(token) => {
                self.session(Credentials::Token(token.as_str().into()), Scope::Implied)
            }
            Delegation::Own => self.own.clone(),
        }
    }

    /// Only its maker may delete a trust: `caller` if it is theirs, or else the trust itself.
    pub(super) async fn revoke(&self, id: &str, caller: Option<&Session>) {
        let (itself, mut refusal) = (self.session_of(&Delegation::Trust(id.to_owned())), None);
        for session in caller.into_iter().chain([&itself]) {
            match session.delete(Service::Identity, ["OS-TRUST", "trusts", id]).send().await {
                Ok(_) => return,
                Err(error) => refusal = Some(error.to_string()),
            }
        }
        tracing::warn!(trust = id, error = refusal, "a trust could not be deleted");
    }

    /// Keystone scopes an application credential to nothing but its own project.
    pub(super) fn takes_trusts(&self) -> bool {
        !self.trustee.config().credentials.is_application()
    }

    async fn trusts(&self) -> Result<Vec<Value>> {
        let listed = async {
            let user_id = self.trustee.identity().await?.user_id;
            let request = self.trustee.get(Service::Identity, ["OS-TRUST", "trusts"]);
            request.query("trustee_user_id", user_id).list("trusts").await
        };
        listed.await.map_err(refusal)
    }

    /// Only a trust with no marker allows redelegation. Each trust that is made from another gets its
    /// expiry, and Keystone refuses a second between the same parties with the same expiry.
    async fn make_trust(&self, caller: &Caller, marker: Option<&str>) -> Result<String, Error> {
        let roles: Vec<_> = caller.roles.iter().map(|name| json!({"name": name})).collect();
        let trust = json!({"trust": {
            "trustor_user_id": caller.user_id,
            "trustee_user_id": self.trustee.identity().await?.user_id,
            "project_id": caller.project_id,
            "impersonation": true,
            "allow_redelegation": marker.is_none(),
            "roles": roles,
            "expires_at": marker.map(|marker| expiry(marker).to_string()),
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
