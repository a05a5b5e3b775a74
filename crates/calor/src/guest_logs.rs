//! Servers' console logs, as they may be shown.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use calor_engine::{
    Event, EventKind, Observer, Phase, RecordId, ResourceRecord, Secrets, StackKey, StackRecord,
    Store,
};
use calor_guests::Folder;
use calor_model::{Address, Diagnostic};
use calor_store::SqlStore;
use tokio::sync::mpsc;
use tokio::task::JoinHandle;

const SERVERS: [&str; 2] = ["OS::Nova::Server", "AWS::EC2::Instance"];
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
            while let Some(Some((id, kind))) = failed.recv().await {
                // What another's failure has stopped is not to blame.
                has_cause |= kind == EventKind::Status;
                if logs.len() >= MOST_SERVERS || (has_cause && kind != EventKind::Status) {
                    continue;
                }
                let Some(stack) = store.stack(&key).await? else { continue };
                let records = store.resources(stack.id).await?;
                for server in awaited(&records, id).into_iter().take(MOST_SERVERS - logs.len()) {
                    let log = folder.console(server.physical_id.as_deref().unwrap_or_default())?;
                    let log = secrets(&stack, &records).scrub(&plain(&log));
                    logs.insert(server.address.clone(), end_of(&log));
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

pub(crate) fn is_server(record: &ResourceRecord) -> bool {
    SERVERS.contains(&&*record.implementation)
}

/// Whatever a guest may have been given, and may print.
pub(crate) fn secrets(stack: &StackRecord, records: &[ResourceRecord]) -> Secrets {
    let mut secrets = Secrets::of([&stack.parameters]);
    // Shorter ones come first, so that a script which only holds one keeps its other lines.
    let made =
        records.iter().flat_map(|record| [&record.reference, &record.attributes, &record.data]);
    let mut texts = Vec::new();
    made.chain(records.iter().map(|record| &record.properties))
        .for_each(|it| it.collect_secrets(&mut texts));
    texts.sort_by_key(|text| text.len());
    for text in texts {
        if !secrets.are_surely_in(&text) {
            secrets.add(&calor_model::Value::from(&*text).into_secret());
        }
    }
    secrets
}

/// A console's text without its colours and carriage returns.
pub(crate) fn plain(console: &str) -> String {
    anstream::adapter::strip_str(console).to_string().replace('\r', "")
}

/// The servers that a deployment or a wait condition waits for.
fn awaited(records: &[ResourceRecord], id: RecordId) -> Vec<&ResourceRecord> {
    let Some(failed) = records.iter().find(|record| record.id == id) else { return Vec::new() };
    let is_named = |record: &ResourceRecord, part: &str| record.implementation.contains(part);
    let mut reached = vec![failed];
    if is_named(failed, "WaitCondition") || is_named(failed, "SwiftSignal") {
        // Those who were given its handle, be it through a config or a nested stack.
        let handles =
            records.iter().filter(|it| failed.requires.contains(&it.id) && is_named(it, "Handle"));
        let (mut pending, mut seen): (Vec<_>, _) = (handles.collect(), HashSet::from([id]));
        while let Some(record) = pending.pop() {
            reached.push(record);
            let is_next = |it: &&ResourceRecord| {
                it.requires.contains(&record.id) || it.parent == Some(record.id)
            };
            pending.extend(
                records
                    .iter()
                    .filter(is_next)
                    .filter(|it| !is_server(record) && seen.insert(it.id)),
            );
        }
    } else if !is_named(failed, "Deployment") {
        return Vec::new();
    }
    let ids =
        reached.iter().flat_map(|it| [it.physical_id.as_deref(), it.properties["server"].as_str()]);
    let ids: HashSet<_> = ids.flatten().collect();
    let is_awaited =
        |it: &&ResourceRecord| it.physical_id.as_deref().is_some_and(|id| ids.contains(id));
    records.iter().filter(is_awaited).filter(|record| is_server(record)).collect()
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
