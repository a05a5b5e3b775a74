//! Keeps work that may compute for long, such as planning, from delaying the requests that do not.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::thread::available_parallelism;
use std::time::Duration;

use tokio::runtime::{Handle, RuntimeFlavor};
use tokio::sync::{Semaphore, oneshot};
use tokio::task::block_in_place;
use tokio::time::timeout;

/// Work that takes longer is large or waits for a cloud, and must not hold up the queue.
const LONGEST_TURN: Duration = Duration::from_millis(50);

/// Lets a burst of changes in a few at a time, which leaves a processor for readers.
pub(crate) struct AdmissionLimiter(Arc<Semaphore>);

impl Default for AdmissionLimiter {
    fn default() -> Self {
        let processors = available_parallelism().map_or(1, usize::from);
        Self(Semaphore::new((processors - 1).max(1)).into())
    }
}

impl AdmissionLimiter {
    pub(crate) async fn pass<T>(&self, work: impl Future<Output = T>) -> T {
        let turn = self.0.clone().acquire_owned().await;
        let (_working, ended) = oneshot::channel::<()>();
        // A task of its own, as no timer can interrupt a computation.
        tokio::spawn(async move {
            timeout(LONGEST_TURN, ended).await.ok();
            drop(turn);
        });
        blocking(work).await
    }
}

/// Polls `work` in `block_in_place`, so the tasks that share its thread move to another.
pub async fn blocking<T>(work: impl Future<Output = T>) -> T {
    let mut work = pin!(work);
    if Handle::current().runtime_flavor() == RuntimeFlavor::CurrentThread {
        return work.await;
    }
    poll_fn(|context| block_in_place(|| work.as_mut().poll(context))).await
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use super::*;

    #[tokio::test]
    async fn work_that_never_ends_gives_up_its_turn() {
        let admission_limiter = AdmissionLimiter(Semaphore::new(1).into());
        let passed = tokio::select! {
            biased;
            name = admission_limiter.pass(pending()) => name,
            name = admission_limiter.pass(async { "second" }) => name,
        };
        assert_eq!(passed, "second");
    }

    #[tokio::test(flavor = "multi_thread", worker_threads = 1)]
    async fn other_tasks_run_while_work_holds_the_only_worker() {
        let work = blocking(async {
            let (sender, receiver) = std::sync::mpsc::channel();
            tokio::spawn(async move { sender.send("ran") });
            receiver.recv()
        });
        assert_eq!(tokio::spawn(work).await.ok(), Some(Ok("ran")));
    }
}
