//! Answers guests for as long as an operation runs.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::serve::Listener;
use calor_api::guest::{self, Authority};
use calor_engine::guest::SignalStore;
use tokio::sync::watch;
use tokio::task::JoinSet;

/// Long enough for the last signal's answer to leave. Long polls would never end.
const LAST_ANSWERS: Duration = Duration::from_millis(100);

pub(crate) struct GuestServer {
    router: Router,
    /// Each listener stops when it is dropped.
    running: watch::Sender<()>,
    listeners: JoinSet<()>,
}

impl GuestServer {
    pub(crate) fn new(signal_store: Arc<dyn SignalStore>) -> Self {
        let router = guest::router(signal_store, guest::agent_beside_calor());
        Self { router, running: watch::Sender::default(), listeners: JoinSet::new() }
    }

    pub(crate) fn answer_on(
        &mut self,
        listener: impl Listener,
        authority: Option<&Authority>,
    ) -> Result<()> {
        let mut running = self.running.subscribe();
        let stop = async move { _ = running.changed().await };
        self.listeners.spawn(guest::serve(listener, self.router.clone(), authority, stop)?);
        Ok(())
    }

    pub(crate) async fn close(guest_server: Option<Self>) {
        if let Some(Self { running, listeners, .. }) = guest_server {
            drop(running);
            tokio::time::timeout(LAST_ANSWERS, listeners.join_all()).await.ok();
        }
    }
}
