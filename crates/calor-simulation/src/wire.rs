//! Joins the OpenStack client to a sandbox.

use anyhow::Result;
use async_trait::async_trait;
use calor_openstack::{Config, Credentials, Named, Scope, Transport, TransportError};
use calor_sandbox::{Account, Bytes, Sandbox, http};

/// What the client needs to log in to a sandbox as `account`.
pub fn config(sandbox: &Sandbox, account: Account) -> Result<Config> {
    let known = sandbox.credentials(account);
    let user = Named::in_default_domain(&known.username);
    let credentials = Credentials::Password { user, password: known.password.into() };
    let scope = Scope::Project(Named::in_default_domain(&known.project_name));
    Ok(Config::new("sandbox", known.auth_url.parse()?, credentials, scope))
}

/// Carries requests to a sandbox with no socket.
pub struct SandboxTransport(pub Sandbox);

#[async_trait]
impl Transport for SandboxTransport {
    async fn send(
        &self,
        request: http::Request<Bytes>,
    ) -> Result<http::Response<Bytes>, TransportError> {
        // A request that is on its way arrives whether or not its sender lives.
        let sandbox = self.0.clone();
        match tokio::spawn(async move { sandbox.call(request).await }).await {
            Ok(reply) => reply.map_err(|dropped| TransportError::Unknown(dropped.to_string())),
            Err(error) => std::panic::resume_unwind(error.into_panic()),
        }
    }
}
