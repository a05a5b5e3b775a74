//! The end of a guest's console log, for the error of a wait that has failed.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use calor_engine::{Event, EventKind, Observer, Phase, RecordId, StackKey, Store};
use calor_guests::Folder;
use calor_model::{Address, Diagnostic};
use calor_report::LogMask;
use calor_store::SqlStore;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

use crate::source::compile_stored;

const MOST_LINES: usize = 12;
const MOST_SERVERS: usize = 3;

/// Reads a booted guest's log as soon as a wait for it fails, since a rollback may delete it.
pub(crate) struct Witness {
    failures: mpsc::UnboundedSender<Option<(RecordId, EventKind)>>,
    reader: JoinHandle<Result<BTreeMap<Address, String>>>,
}

impl Witness {
    pub(crate) fn start(store: SqlStore, key: StackKey, folder: Folder) -> Self {
        let (failures, mut failed) = mpsc::unbounded_channel();
        let reader = tokio::spawn(async move {
            let (mut logs, mut has_cause) = (BTreeMap::new(), false);
            let mut mask = LogMask::default();
            while let Some(Some((id, kind))) = failed.recv().await {
                // What another's failure has stopped is not to blame.
                has_cause |= kind == EventKind::Status;
                if logs.len() >= MOST_SERVERS || (has_cause && kind != EventKind::Status) {
                    continue;
                }
                let Some(stack) = store.stack(&key).await? else { continue };
                let records = store.resources(stack.id).await?;
                let mut servers = calor_resources::awaited_servers(&records, id);
                servers.truncate(MOST_SERVERS - logs.len());
                let ids: Vec<_> = servers.iter().flat_map(|it| it.physical_id.as_deref()).collect();
                let read =
                    ids.iter().map(|id| folder.console(id)).collect::<Result<Vec<_>, _>>()?;
                if !read.is_empty() {
                    mask.refresh(&store, &compile_stored, &stack, &ids).await?;
                }
                for (server, log) in servers.iter().zip(read) {
                    logs.insert(server.address.clone(), end_of(&mask.shown(&log)));
                }
            }
            Ok(logs)
        });
        Self { failures, reader }
    }

    pub(crate) fn observe(&self, then: Observer) -> Observer {
        let failures = self.failures.clone();
        Arc::new(move |event: &Event| {
            let is_failure = event.status.phase == Phase::Failed
                && matches!(event.kind, EventKind::Status | EventKind::Stopped);
            if let Some(record) = event.record.filter(|_| is_failure) {
                failures.send(Some((record, event.kind))).ok();
            }
            then(event)
        })
    }

    /// Adds what it has read to the hint of the last failure.
    pub(crate) async fn testify(self, name: &str, failures: &mut [Diagnostic]) {
        self.failures.send(None).ok();
        let (Ok(Ok(logs)), Some(failure)) = (self.reader.await, failures.last_mut()) else {
            return;
        };
        let told = logs.iter().map(|(address, log)| format!("`calor logs {name} {address}` {log}"));
        let hints: Vec<_> = failure.hint.take().into_iter().chain(told).collect();
        failure.hint = (!hints.is_empty()).then(|| hints.join("\n"));
    }
}

/// The last that cloud-init has said, but for its pictures of host keys. If it never ran, the last of anything.
fn end_of(log: &str) -> String {
    let of_cloud_init =
        log.lines().filter_map(|line| Some(line.split_once("cloud-init[")?.1.split_once("]: ")?.1));
    let is_noise = |line: &&str| {
        let starts = [
            "ci-info:",
            "Generating public/private",
            "Your identification",
            "Your public key",
            "The key",
            "SHA256:",
            "+-",
        ];
        starts.iter().any(|it| line.starts_with(it))
            || (line.starts_with('|') && line.ends_with('|'))
    };
    let (what, lines) = match of_cloud_init.filter(|line| !is_noise(line)).collect::<Vec<_>>() {
        none if none.is_empty() => {
            ("has nothing from cloud-init, and ends in", log.lines().collect())
        }
        lines => ("has this from cloud-init, at its end", lines),
    };
    let end = lines[lines.len().saturating_sub(MOST_LINES)..]
        .iter()
        .map(|line| format!("\n    {line:.300}"));
    format!("{what}:{}", end.collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_end_of_a_log_is_what_scripts_said() {
        let log = "[1.0] cloud-init[7]: +--[ED25519 256]--+\n[1.1] cloud-init[7]: |  .o+ |\n\
                   [2.0] cloud-init[9]: nginx: not found\n[  OK  ] Reached target\n";
        assert_eq!(end_of(log), "has this from cloud-init, at its end:\n    nginx: not found");
        assert_eq!(
            end_of("No bootable device\n"),
            "has nothing from cloud-init, and ends in:\n    No bootable device"
        );
    }
}
