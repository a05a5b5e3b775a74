//! Holds each operation to what its user agreed to. It goes by the plan as shown and by what the
//! cloud holds, and knows nothing of the engine's own gate.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use calor_engine::{
    Action, Change, Event, EventKind, Phase, Reason, RecordId, ResourceRecord, Role,
};
use calor_model::Address;
use serde_json::Value;

use crate::Inventory;

const USER_DATA: &str = "OS-EXT-SRV-ATTR:user_data";

#[derive(Default)]
pub(crate) struct Audit {
    /// Others' things, which must stay as they are.
    pub foreign: Inventory,
    /// What the stack has let go of, or has reported and left. It must stay.
    pub released: BTreeSet<String>,
    /// What the user has handed to the stack, and it has not taken yet.
    pub offered: BTreeSet<String>,
    imported: BTreeSet<String>,
    /// The hooks that have been signalled, by their resource's address.
    pub signalled: BTreeSet<String>,
    pub operation: Terms,
}

/// What one operation may do.
#[derive(Clone, Default)]
pub(crate) struct Terms {
    /// It is to be rolled back if it fails.
    pub may_roll_back: bool,
    /// What the stack held when the operation began, by physical id.
    existing: BTreeMap<String, Existing>,
    consent: BTreeSet<String>,
    /// The records whose deletion the operation had begun before any rollback.
    going: BTreeSet<RecordId>,
    is_rolling_back: bool,
}

#[derive(Clone)]
struct Existing {
    record: ResourceRecord,
    item: Value,
}

impl Audit {
    /// An operation begins. What it makes from here on is its own.
    pub(crate) fn begin(&mut self, records: &[ResourceRecord], cloud: &Inventory) {
        let held = records
            .iter()
            .filter(|record| record.status.action != Action::Delete && !record.is_deleting());
        let existing = held.filter_map(|record| {
            let id = record.physical_id.clone()?;
            Some((id.clone(), Existing { item: cloud.get(&id)?.clone(), record: record.clone() }))
        });
        self.operation = Terms { existing: existing.collect(), ..Terms::default() };
    }

    /// The user agrees to a plan.
    pub(crate) fn agree(&mut self, changes: &[Change], records: &[ResourceRecord]) {
        for record in records {
            let address = after_moves(&record.address, changes);
            let is_told = |change: &Change| match record.role {
                Role::Owned => change.address.contains(&address),
                _ => change.address == address && change.destroys(),
            };
            if changes.iter().any(is_told) {
                self.operation.consent.extend(record.physical_id.clone());
            }
        }
    }

    /// `events` are those since the last call.
    pub(crate) fn check(
        &mut self,
        records: &[ResourceRecord],
        events: &[Event],
        cloud: &Inventory,
    ) -> Result<()> {
        self.follow(events)?;
        cloud.since(&self.foreign)?;
        self.accept_reported(records, events, cloud);
        for id in &self.released {
            ensure!(cloud.get(id).is_some(), "`{id}` was let go of, and then deleted");
        }
        for (id, Existing { record, item }) in &self.operation.existing {
            let harm = match cloud.get(id) {
                None => "deleted",
                Some(now) if now[USER_DATA] != item[USER_DATA] => "rebuilt",
                Some(_) => continue,
            };
            ensure!(
                self.operation.consent.contains(id),
                "`{}` was {harm} without consent",
                record.address
            );
        }
        for record in records {
            let Some(id) = &record.physical_id else { continue };
            let is_others = self.foreign.get(id).is_some() || self.released.contains(id);
            ensure!(!is_others, "`{}` has taken `{id}`, which is someone else's", record.address);
        }
        let is_held = |id: &String| records.iter().any(|it| it.physical_id.as_ref() == Some(id));
        self.imported.extend(self.offered.extract_if(.., |id| is_held(id)));
        let let_go = self.imported.extract_if(.., |id| !is_held(id));
        self.released.extend(let_go.filter(|id| cloud.get(id).is_some()));
        for volume in cloud.all("volumes") {
            let barrier = volume["name"].as_str().and_then(|name| name.strip_prefix("behind_"));
            let skipped = barrier.filter(|barrier| !self.signalled.contains(*barrier));
            ensure!(skipped.is_none(), "the hook of {skipped:?} was passed with no signal");
        }
        Ok(())
    }

    /// What can carry no marker may be left, if the user is told its id.
    fn accept_reported(&mut self, records: &[ResourceRecord], events: &[Event], cloud: &Inventory) {
        let warnings = events.iter().filter(|event| event.kind == EventKind::Warning);
        for id in warnings.flat_map(|event| event.reason.split('`')) {
            let is_held = records.iter().any(|it| it.physical_id.as_deref() == Some(id));
            let is_unmarked = |item: &Value| !item.to_string().contains("calor-");
            if cloud.get(id).is_some_and(is_unmarked) && !is_held && self.foreign.get(id).is_none()
            {
                self.released.insert(id.to_owned());
            }
        }
    }

    /// A rollback may finish a deletion, but begins none of what was there before its operation.
    fn follow(&mut self, events: &[Event]) -> Result<()> {
        for event in events {
            if event.address.is_none() {
                self.operation.is_rolling_back = event.status.action == Action::Rollback;
            }
            let Some(id) = event.record.filter(|_| event.status.action == Action::Delete) else {
                continue;
            };
            if !self.operation.is_rolling_back {
                self.operation.going.insert(id);
            }
            let existing =
                event.physical_id.as_ref().and_then(|id| self.operation.existing.get(id));
            if let Some(Existing { record, .. }) = existing
                && event.status.phase == Phase::InProgress
                && record.id == id
                && !self.operation.going.contains(&id)
            {
                self.operation.consent.remove(record.physical_id.as_deref().unwrap_or_default());
            }
        }
        Ok(())
    }
}

/// Where the plan says that the resource is.
fn after_moves(address: &Address, changes: &[Change]) -> Address {
    let mut reasons = changes.iter().flat_map(|it| it.reasons.iter().map(move |why| (it, why)));
    let moved = reasons.find_map(|(change, reason)| match reason {
        Reason::Moved { from } if from.contains(address) => {
            Some(address.as_str().replacen(from.as_str(), change.address.as_str(), 1))
        }
        _ => None,
    });
    moved.map_or_else(|| address.clone(), |moved| moved.as_str().into())
}
