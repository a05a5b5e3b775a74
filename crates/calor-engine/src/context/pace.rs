//! When the steps of an operation may go on: stopping, hooks and queues.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use calor_model::{Address, Hook};
use futures_util::FutureExt;
use parking_lot::Mutex;
use tokio::sync::{OwnedMutexGuard, watch};
use tokio_util::sync::CancellationToken;

use crate::{Failure, FailureKind};

/// How long a stopping operation waits to hear the id of something that it asked for.
const LAST_ANSWER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Pace {
    /// Nothing more is started.
    halted: CancellationToken,
    /// What is in flight is dropped too.
    aborted: CancellationToken,
    stop: OnceLock<Stop>,
    cleared_hooks: watch::Sender<HashSet<(Address, Hook)>>,
    queues: Mutex<HashMap<String, Arc<tokio::sync::Mutex<()>>>>,
}

/// Why an operation was stopped from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Interrupted,
    Cancelled { rollback: bool },
    TimedOut,
}

impl Pace {
    pub(crate) fn halt(&self) {
        self.halted.cancel();
    }

    pub(crate) fn is_halted(&self) -> bool {
        self.halted.is_cancelled()
    }

    pub(crate) fn stop(&self, stop: Stop) {
        self.stop.get_or_init(|| stop);
        self.halted.cancel();
        self.aborted.cancel();
    }

    pub(crate) fn stopped_by(&self) -> Option<Stop> {
        self.stop.get().copied()
    }

    /// Drops what is still in flight `grace` after a halt. Never returns.
    pub(crate) async fn abort_after_halt<T>(&self, grace: Duration) -> T {
        self.halted.cancelled().await;
        tokio::time::sleep(grace).await;
        self.aborted.cancel();
        std::future::pending().await
    }

    /// Fails if new work must not start.
    pub(crate) fn proceed(&self) -> Result<(), Failure> {
        if self.is_halted() { Err(self.interruption()) } else { Ok(()) }
    }

    /// Runs a step until it ends or the operation is aborted.
    pub(crate) async fn step<T>(
        &self,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        self.until(self.aborted.cancelled(), step).await
    }

    /// Runs a creating request, which an abort gives a little longer so that its id is recorded.
    pub(crate) async fn send<T>(
        &self,
        request: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let given_up = async {
            self.aborted.cancelled().await;
            tokio::time::sleep(LAST_ANSWER).await;
        };
        self.until(given_up, request).await
    }

    pub(crate) async fn sleep(&self, duration: Duration) -> Result<(), Failure> {
        self.step(tokio::time::sleep(duration).map(Ok)).await
    }

    pub(crate) fn clear_hook(&self, address: Address, hook: Hook) {
        self.cleared_hooks.send_if_modified(|cleared| cleared.insert((address, hook)));
    }

    pub(crate) async fn hook_cleared(&self, address: &Address, hook: Hook) -> Result<(), Failure> {
        let awaited = (address.clone(), hook);
        let mut cleared = self.cleared_hooks.subscribe();
        self.until(
            self.halted.cancelled(),
            cleared.wait_for(|cleared| cleared.contains(&awaited)).map(|_| Ok(())),
        )
        .await
    }

    /// Waits for a turn in each queue. They are taken in order, so two callers cannot deadlock.
    pub(crate) async fn queue(
        &self,
        names: BTreeSet<String>,
    ) -> Result<Vec<OwnedMutexGuard<()>>, Failure> {
        let mut turns = Vec::new();
        for name in names {
            let queue = self.queues.lock().entry(name).or_default().clone();
            turns.push(self.step(queue.lock_owned().map(Ok)).await?);
        }
        Ok(turns)
    }

    async fn until<T>(
        &self,
        end: impl Future<Output = ()>,
        step: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        tokio::select! {
            biased;
            () = end => Err(self.interruption()),
            result = AssertUnwindSafe(step).catch_unwind() => result.unwrap_or_else(|_| {
                let failure = Failure::of_kind(FailureKind::Uncertain, "calor panicked while working on it");
                Err(failure.with_hint("this is a bug; please report it".to_owned()))
            }),
        }
    }

    pub(crate) fn interruption(&self) -> Failure {
        let message = match self.stopped_by() {
            Some(Stop::Interrupted) => "interrupted",
            Some(Stop::Cancelled { .. }) => "cancelled",
            Some(Stop::TimedOut) => "timed out",
            None => "stopped, as another resource failed",
        };
        Failure::of_kind(FailureKind::Interrupted, message)
    }
}
