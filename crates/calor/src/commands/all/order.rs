//! Works on stacks at once, each as soon as those that it waits for have succeeded.

use std::collections::HashMap;

use anyhow::Result;
use futures_util::future::join_all;
use tokio::sync::SetOnce;

pub(super) struct Job<T> {
    pub name: String,
    /// A name that no job has is not waited for.
    pub after: Vec<String>,
    pub subject: T,
}

pub(super) enum Ended<T> {
    Done(T),
    Failed(anyhow::Error),
    /// It was not begun, as this stack did not succeed.
    Blocked(String),
}

/// The results are in the order of the jobs, which must not wait in a circle.
pub(super) async fn run<S, T>(
    jobs: Vec<Job<S>>,
    work: impl AsyncFn(S) -> Result<T>,
    has_succeeded: impl Fn(&T) -> bool,
) -> Vec<(String, Ended<T>)> {
    let verdicts: HashMap<_, _> =
        jobs.iter().map(|it| (it.name.clone(), SetOnce::<bool>::new())).collect();
    let attempt = async |after: Vec<String>, subject| {
        for (name, verdict) in after.iter().filter_map(|name| verdicts.get_key_value(name)) {
            if !*verdict.wait().await {
                return Ended::Blocked(name.clone());
            }
        }
        Box::pin(work(subject)).await.map_or_else(Ended::Failed, Ended::Done)
    };
    let each = async |Job { name, after, subject }| {
        let ended = attempt(after, subject).await;
        verdicts[&name].set(matches!(&ended, Ended::Done(it) if has_succeeded(it))).ok();
        (name, ended)
    };
    join_all(jobs.into_iter().map(each)).await
}
