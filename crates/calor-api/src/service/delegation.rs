//! How an operation acts for its caller once the request is over. No password is involved.

use calor_openstack::{Credentials, Error, Scope, Service, Session};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::identity::{Keystone, refusal};
use super::{Authentication, Caller};
use crate::error::Result;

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

impl Keystone {
    pub(super) async fn delegate(&self, caller: &Caller) -> Result<Delegation> {
        if self.settings.authentication == Authentication::None {
            return Ok(Delegation::Own);
        }
        match self.make_trust(caller).await {
            Ok(id) => Ok(Delegation::Trust(id)),
            Err(error) => {
                tracing::warn!(%error, "no trust was made, so the operation runs on the token");
                let token = caller.session.token().await.map_err(refusal)?;
                Ok(Delegation::Token(token.expose_secret().to_owned()))
            }
        }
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

    async fn make_trust(&self, caller: &Caller) -> Result<String, Error> {
        let roles: Vec<_> = caller.roles.iter().map(|name| json!({"name": name})).collect();
        let trust = json!({"trust": {
            "trustor_user_id": caller.user_id,
            "trustee_user_id": self.own.identity().await?.user_id,
            "project_id": caller.project_id,
            "impersonation": true,
            "roles": roles,
        }});
        let request = caller.session.post(Service::Identity, ["OS-TRUST", "trusts"]).body(trust);
        Ok(request.field("trust").await?["id"].as_str().unwrap_or_default().to_owned())
    }
}
