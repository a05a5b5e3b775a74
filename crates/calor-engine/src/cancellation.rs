//! Stops the steps of an operation, at once or after a grace.

use std::panic::AssertUnwindSafe;
use std::sync::OnceLock;
use std::time::Duration;

use calor_core::{Failure, FailureKind, OnFailure};
use futures_util::FutureExt;
use tokio_util::sync::CancellationToken;

/// How long a stopping operation waits to hear the id of something that it asked for.
const LAST_ANSWER: Duration = Duration::from_secs(5);

#[derive(Default)]
pub(crate) struct Cancellation {
    /// Nothing more is started.
    halted: CancellationToken,
    /// What is in flight is dropped too.
    aborted: CancellationToken,
    stop: OnceLock<Stop>,
}

/// Why an operation was stopped from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Stop {
    Interrupted,
    Cancelled(OnFailure),
    TimedOut,
}

impl Cancellation {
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

    /// Waits for something outside the operation, which a halt makes pointless.
    pub(crate) async fn wait(&self, event: impl Future<Output = ()>) -> Result<(), Failure> {
        self.until(self.halted.cancelled(), event.map(Ok)).await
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
            Some(Stop::Cancelled(_)) => "cancelled",
            Some(Stop::TimedOut) => "timed out",
            None => "stopped, as another resource failed",
        };
        Failure::of_kind(FailureKind::Interrupted, message)
    }
}

#[cfg(test)]
mod tests {
    use tokio::time::sleep;

    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_stop_drops_a_step_and_gives_a_creating_request_a_little_longer() {
        let cancellation = Cancellation::default();
        cancellation.stop(Stop::Interrupted);
        let answer = |delay| sleep(delay).map(Ok);
        assert!(cancellation.step(answer(LAST_ANSWER / 2)).await.is_err());
        assert!(cancellation.send(answer(LAST_ANSWER / 2)).await.is_ok());
        assert!(cancellation.send(answer(LAST_ANSWER * 2)).await.is_err());
    }

    #[tokio::test(start_paused = true)]
    async fn a_halt_starts_nothing_and_lets_a_step_end() {
        let cancellation = Cancellation::default();
        cancellation.halt();
        assert!(cancellation.proceed().is_err());
        assert!(cancellation.sleep(LAST_ANSWER).await.is_ok());
    }
}
