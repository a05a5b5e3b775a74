//! Trying again for a bounded time.

use std::time::Duration;

use calor_openstack::{Error, ErrorKind, report_delay};
use tokio::time::Instant;

const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// Long enough for another resource of the same operation to let go of something.
const CONFLICTS: Duration = Duration::from_secs(30);

/// Pauses that grow, up to a deadline.
pub(crate) struct RetryBudget {
    deadline: Instant,
    pause: Duration,
}

impl RetryBudget {
    pub(crate) fn new(limit: Duration) -> Self {
        Self { deadline: Instant::now() + limit, pause: SHORTEST_PAUSE }
    }

    /// Pauses before another attempt, or returns false if the time is up.
    pub(crate) async fn wait(&mut self) -> bool {
        if Instant::now() >= self.deadline {
            return false;
        }
        tokio::time::sleep(self.pause).await;
        self.pause = (self.pause * 2).min(LONGEST_PAUSE);
        true
    }

    /// The same after a refusal, which is then shown as the cause of the wait until
    /// `report_delay(None)`. One that no wait can end gets none.
    pub(crate) async fn wait_out(&mut self, refusal: &Error) -> bool {
        report_delay(Some(refusal));
        !refusal.will_recur() && self.wait().await
    }
}

/// Repeats a request while its target is busy. A conflict has no effect, so even a create may.
pub(crate) async fn despite_conflicts<T, F>(attempt: impl FnMut() -> F) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    despite_conflicts_for(CONFLICTS, attempt).await
}

pub(crate) async fn despite_conflicts_for<T, F>(
    limit: Duration,
    mut attempt: impl FnMut() -> F,
) -> Result<T, Error>
where
    F: Future<Output = Result<T, Error>>,
{
    let mut retry_budget = RetryBudget::new(limit);
    loop {
        match attempt().await {
            Err(error)
                if error.kind() == ErrorKind::Conflict && retry_budget.wait_out(&error).await => {}
            outcome => {
                report_delay(None);
                return outcome;
            }
        }
    }
}
