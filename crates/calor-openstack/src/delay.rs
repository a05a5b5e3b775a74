//! Tells a caller which refusal or outage its request is waiting out.

use std::sync::Arc;

use crate::Error;

type Listener = Arc<dyn Fn(Option<&Error>) + Send + Sync>;

tokio::task_local! {
    // As with the fence, the task is the caller.
    static LISTENER: Listener;
}

/// Runs `work`. `listener` hears each error that is to be waited out, and nothing once that is over.
pub fn hearing_delays<F: Future>(
    listener: impl Fn(Option<&Error>) + Send + Sync + 'static,
    work: F,
) -> impl Future<Output = F::Output> {
    LISTENER.scope(Arc::new(listener), work)
}

/// Tells the listener, if there is one. It is for callers that repeat a request themselves, too.
pub fn report_delay(cause: Option<&Error>) {
    _ = LISTENER.try_with(|listener| listener(cause));
}
