//! Answers guests for as long as an operation runs.

use std::time::Duration;

use anyhow::Result;
use axum::Router;
use axum::serve::Listener;
use calor_api::guest::{self, Authority};
use calor_engine::Store;
use tokio::sync::watch;
use tokio::task::JoinSet;

/// Long enough for the last signal's answer to leave. Long polls would never end.
const LAST_ANSWERS: Duration = Duration::from_millis(100);

pub(crate) struct GuestServer {
    router: Router,
    authority: Option<Authority>,
    /// Each listener stops when it is dropped.
    running: watch::Sender<()>,
    listeners: JoinSet<()>,
}

impl GuestServer {
    pub(crate) fn new(store: &dyn Store, authority: Option<Authority>) -> Self {
        let router = guest::router(store.signal_store(), guest::agent_beside_calor());
        Self { router, authority, running: watch::Sender::default(), listeners: JoinSet::new() }
    }

    pub(crate) fn answer_on(&mut self, listener: impl Listener) -> Result<()> {
        let mut running = self.running.subscribe();
        let stop = async move { _ = running.changed().await };
        let authority = self.authority.as_ref();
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
