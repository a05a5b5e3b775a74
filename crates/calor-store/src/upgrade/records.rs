//! A lifecycle and an origin for each resource, and an operation for the stack.

use std::time::Duration;

use calor_core::{
    Action, Consent, Lifecycle, OnFailure, Operation, OperationKind, Origin, Phase, RecordId,
    StackAction, Stage, Status, StoreError, Unanswered,
};
use calor_model::{Address, Value};
use jiff::Timestamp;
use serde::Deserialize;
use uuid::Uuid;

use super::history::History;
use super::{Fields, Records};
use crate::Keyring;
use crate::encoding::decode_row;

/// What the service kept of its last operation, encrypted, among the stack's settings.
#[derive(Default, Deserialize)]
#[serde(default)]
struct ServiceNotes {
    rollback: bool,
    timeout_minutes: Option<u64>,
    last: Last,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Last {
    refresh: bool,
    retain: bool,
    visit: serde_json::Value,
    resized: Option<Address>,
}

impl Records {
    /// The stack's secrets are sealed under `identity`.
    pub(super) fn upgrade(&mut self, keyring: &Keyring, identity: &str) -> Result<(), StoreError> {
        let mut history = History::read(&mut self.events, &self.revisions);
        super::outputs::add_error_kinds(&mut self.stack);
        let serial: u64 = self.stack.get("serial").unwrap_or(1);
        let deadline = self.stack.take("deadline");
        let status = self.stack.get::<Status>("status").filter(|status| !status.is_complete());
        let is_running = status.is_some_and(|status| status.phase == Phase::InProgress);
        let started = history.started.filter(|_| is_running);
        for record in &mut self.resources {
            upgrade_resource(record, &mut history, serial, started);
        }
        // Only a pending import is placed after it.
        self.stack.set("good_serial", serial.saturating_sub(1));
        let Some(status) = status else { return Ok(()) };
        let notes = match is_running || status.action == Action::Delete {
            true => self.service_notes(keyring, identity)?,
            false => Some(ServiceNotes::default()),
        };
        let Some(notes) = notes else {
            self.stack.set("damaged", true);
            return Ok(());
        };
        let kind = self.kind_of(status.action, notes.last);
        let operation = Operation {
            since: serial,
            consent: Consent::Unrecorded,
            on_failure: OnFailure::roll_back_if(
                notes.rollback && !matches!(kind, OperationKind::Resize(_)),
            ),
            timeout: Duration::from_mins(notes.timeout_minutes.unwrap_or(60)),
            deadline,
            is_rolling_back: status.action == Action::Rollback,
            paused: history.paused,
            kind,
            ..Operation::default()
        };
        self.stack.set("operation", operation);
        Ok(())
    }

    fn kind_of(&self, action: Action, last: Last) -> OperationKind {
        let snapshot = |key: &str| last.visit[key].as_str().and_then(|id| id.parse::<Uuid>().ok());
        // The command line left the notes of an earlier resize as they were.
        let has_new_source = self.stack.get::<u32>("revision") != self.stack.get("good_revision");
        match action {
            Action::Delete if last.retain => OperationKind::Abandon,
            Action::Delete => OperationKind::Delete,
            Action::Check => OperationKind::Action(StackAction::Check),
            Action::Suspend => OperationKind::Action(StackAction::Suspend),
            Action::Resume => OperationKind::Action(StackAction::Resume),
            Action::Snapshot if let Some(id) = snapshot("snapshot") => {
                OperationKind::Action(StackAction::Snapshot(id))
            }
            Action::Restore if let Some(id) = snapshot("restore") => OperationKind::Restore(id),
            Action::Update if !has_new_source && let Some(group) = last.resized => {
                OperationKind::Resize(group)
            }
            _ => OperationKind::Converge {
                refresh: last.refresh,
                replace: Default::default(),
                imports: Default::default(),
            },
        }
    }

    /// Without them an abandon would be taken for a delete, so this needs the key. None if they are
    /// damaged.
    fn service_notes(
        &self,
        keyring: &Keyring,
        identity: &str,
    ) -> Result<Option<ServiceNotes>, StoreError> {
        let settings = self.stack.0.get("settings").map_or("null", |settings| settings.get());
        let Some(settings) = decode_row::<Value>(keyring, identity, settings) else {
            return Ok(None);
        };
        let notes = &settings["service"];
        if notes.is_unknown() {
            keyring.check()?;
            let message = "the state is being upgraded, which takes the key of its secrets once";
            return Err(StoreError::Key(message.to_owned()));
        }
        Ok(Some(
            notes.as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default(),
        ))
    }
}

/// `started` is when the unfinished operation began, if there is one.
fn upgrade_resource(
    record: &mut Fields,
    history: &mut History,
    serial: u64,
    started: Option<Timestamp>,
) {
    let Some(id) = record.get::<RecordId>("id") else { return };
    let [is_ready, is_broken, is_external] =
        ["ready", "broken", "external"].map(|flag| record.take(flag).unwrap_or(false));
    let doubt: Option<String> = record.take("doubt");
    let stage = match (record.get::<String>("physical_id"), doubt.as_deref()) {
        (Some(_), _) if is_ready => Stage::Ready,
        (Some(_), _) => Stage::Created,
        (None, Some("sent")) => Stage::Requested,
        (None, _) => Stage::Planned,
    };
    let lifecycle = match record.get::<Status>("status") {
        _ if is_broken && stage == Stage::Planned => Lifecycle::Gone,
        Some(Status { action: Action::Delete, .. }) => Lifecycle::Deleting(stage),
        _ if is_broken => Lifecycle::Unhealthy(stage),
        _ => Lifecycle::Live(stage),
    };
    record.set("lifecycle", lifecycle);
    let created: Option<Timestamp> = record.get("created_at");
    if let Some(time) = created.max(started).filter(|_| doubt.is_some()) {
        record.set("unanswered", Unanswered { count: 1, time });
    }
    let origin = match history.imports.get(&id) {
        _ if is_external => Origin::External,
        Some(true) => Origin::Imported(serial),
        Some(false) => Origin::Imported(0),
        None if started.is_some() && created >= started => Origin::Made(serial),
        None => Origin::Made(0),
    };
    record.set("origin", origin);
    if let Some(moves) = history.moves.remove(&id) {
        record.set("moves", moves);
    }
}
