//! Holds back the requests of a caller that may no longer have the right to change anything.

use std::pin::Pin;
use std::sync::Arc;

type Fence = Arc<dyn Fn() -> Pin<Box<dyn Future<Output = ()> + Send>> + Send + Sync>;

tokio::task_local! {
    // Sessions are shared among callers and this crate spawns no task, so the task is the caller.
    static FENCE: Option<Fence>;
}

/// Runs `work`, which awaits `fence` just before each attempt at a request that is not a read.
pub fn fenced<F: Future>(fence: Option<Fence>, work: F) -> impl Future<Output = F::Output> {
    FENCE.scope(fence, work)
}

pub(crate) async fn pass() {
    if let Ok(Some(fence)) = FENCE.try_with(Clone::clone) {
        fence().await;
    }
}
