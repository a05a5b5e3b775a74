//! Watches over a hook while it runs.

use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::deployment::Deployment;
use crate::http::Client;
use crate::poll::Feed;
use crate::progress::Progress;
use crate::report::Report;
use crate::root::Root;
use crate::{family, seconds};

const CHECKS: Duration = Duration::from_millis(50);
const FIRST_PROGRESS: Duration = Duration::from_millis(200);
const PROGRESS: Duration = Duration::from_millis(500);
/// How long a run must be missing from an object store's metadata to count as called off.
const STALE_READS: Duration = Duration::from_secs(30);

enum Ending {
    CalledOff,
    Overdue(Duration),
}

pub(crate) fn run(
    root: &Root,
    client: &Client,
    feed: &Feed,
    deployment: &Deployment,
    hook: impl FnOnce() -> Report,
) -> Report {
    let limit = match deployment.option("time_limit").map(|limit| seconds(&limit)).transpose() {
        Ok(limit) => limit,
        Err(_) => return Report::failure("the option `time_limit` must be a number of seconds"),
    };
    let mut progress = Progress::of(root, client, deployment);
    let (mut report, ending) = std::thread::scope(|scope| {
        // Each thread ends when its sender is dropped.
        let ((watching, watched), (telling, told)) = (mpsc::channel(), mpsc::channel());
        let watcher = scope.spawn(move || watch(root, feed, deployment, limit, &watched));
        if let Some(progress) = &mut progress {
            scope.spawn(move || {
                let mut pause = FIRST_PROGRESS;
                while goes_on(&told, std::mem::replace(&mut pause, PROGRESS)) {
                    progress.tell();
                }
            });
        }
        let report = hook();
        drop((watching, telling));
        (report, watcher.join().unwrap_or_default())
    });
    match ending {
        Some(Ending::CalledOff) => {
            report.fail("the run was called off, and has been ended");
            report.was_called_off = true;
        }
        Some(Ending::Overdue(limit)) => {
            let seconds = limit.as_secs_f64();
            report.fail(format_args!("the run was ended at its time limit of {seconds} s"));
            report.outputs.insert("deploy_time_limit".to_owned(), seconds.to_string().into());
        }
        None => {}
    }
    report.wants_reboot &= report.status == 0;
    if let Some(progress) = progress {
        progress.finish(report.wants_reboot);
    }
    report
}

/// Ends the run's processes when that is due, and says why it did.
fn watch(
    root: &Root,
    feed: &Feed,
    deployment: &Deployment,
    limit: Option<Duration>,
    running: &Receiver<()>,
) -> Option<Ending> {
    let (started, mut missing_since) = (Instant::now(), None);
    while goes_on(running, CHECKS) {
        let latest = feed.latest();
        // The engine takes a run that is not answered as done, so its going is no wish to end it.
        let is_missing = deployment.signal_url().is_some() && !deployment.is_in(&latest.metadata);
        missing_since = is_missing.then(|| missing_since.unwrap_or_else(Instant::now));
        let ending = match (missing_since, limit) {
            (Some(since), _) if latest.is_current || since.elapsed() > STALE_READS => {
                Ending::CalledOff
            }
            (_, Some(limit)) if started.elapsed() > limit => Ending::Overdue(limit),
            _ => continue,
        };
        if family::end(root, deployment.id()) {
            return Some(ending);
        }
    }
    None
}

fn goes_on(running: &Receiver<()>, pause: Duration) -> bool {
    running.recv_timeout(pause) == Err(RecvTimeoutError::Timeout)
}
