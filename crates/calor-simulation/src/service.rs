//! The service's path to a stack: the real routes and maintenance, with no socket.

use std::sync::Arc;

use anyhow::{Result, ensure};
use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::{Request, header};
use calor_api::{Authentication, Parts, Service, Settings};
use calor_sandbox::Account;
use serde_json::Value;
use tokio::sync::oneshot;
use tokio::task::JoinHandle;
use tower::ServiceExt;

use crate::{Harness, SandboxTransport, config};

/// One process of the service. It resumes whatever it finds unfinished.
pub(crate) struct Replica {
    router: Router,
    stop: oneshot::Sender<()>,
    maintenance: JoinHandle<()>,
}

impl Replica {
    pub(crate) fn start(harness: &Harness) -> Result<Self> {
        let engine = harness.engine()?;
        let service = Service::with_transport(
            Parts {
                store: engine.store,
                compiler: engine.compiler,
                account: config(&harness.sandbox, Account::Member)?,
                cloud: harness.key.cloud.clone(),
                engine: engine.settings,
                callbacks: harness.callbacks(),
                settings: Settings {
                    authentication: Authentication::None,
                    default_timeout_minutes: 5,
                    drain_seconds: 0,
                    ..Settings::default()
                },
            },
            Arc::new(SandboxTransport(harness.sandbox.clone())),
        );
        let (stop, stopped) = oneshot::channel();
        let router = calor_api::router(&service, Router::new());
        let maintenance = tokio::spawn(service.run(async { _ = stopped.await }));
        Ok(Self { router, stop, maintenance })
    }

    /// `path` follows the project's id. Any answer but a success is an error.
    pub(crate) async fn call(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        let request = Request::builder()
            .method(method)
            .uri(format!("/v1/{}{path}", Account::Member.project_id()))
            .header(header::HOST, "localhost")
            .body(Body::from(body.to_string()))?;
        let response = self.router.clone().oneshot(request).await?;
        let status = response.status();
        let body = to_bytes(response.into_body(), usize::MAX).await?;
        let body: Value = serde_json::from_slice(&body).unwrap_or_default();
        ensure!(status.is_success(), "{status}: {}", body["explanation"]);
        Ok(body)
    }

    /// Drops its operations where they stand.
    pub(crate) async fn kill(self) -> Result<()> {
        drop(self.stop);
        self.maintenance.await?;
        // Its tasks let go of their leases when they next run.
        tokio::time::sleep(std::time::Duration::from_millis(1)).await;
        Ok(())
    }
}
