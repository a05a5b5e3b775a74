//! Gives a resource another address.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use calor_model::Address;

use super::{Edit, refused};
use crate::ledger::Ledger;
use crate::{
    Action, ChangeAction, DeletionPolicy, EngineError, Event, Lease, Phase, Plan, RecordId,
    ResourceRecord, StackKey, Store,
};

/// The first depends on the second.
type Edge = (RecordId, RecordId);

/// How the reason of a move's event begins.
const MOVED_FROM: &str = "moved from ";

/// Moves the resource at `from`, with all inside it, to `to`, which may be in another nested stack.
pub async fn relocate(
    store: &dyn Store,
    lease: &dyn Lease,
    key: &StackKey,
    from: &Address,
    to: &Address,
) -> Result<(), EngineError> {
    let mut edit = Edit::begin(store, key).await?;
    let generations = edit.at(from);
    let old_parent = generations.first().ok_or_else(|| edit.unknown(from))?.parent;
    if !edit.at(to).is_empty() {
        let hint = "move or forget that one first";
        return Err(refused(format!("the stack already has a resource `{to}`"), Some(hint)));
    }
    if from.contains(to) {
        let hint = "move it to another name first, and from there to its place";
        return Err(refused(format!("`{from}` cannot be moved into itself"), Some(hint)));
    }
    let (parent, name) = edit.make_room(to)?;
    let edges =
        if parent == old_parent { Vec::new() } else { detach(&mut edit.ledger, &generations) };

    for record in edit.ledger.with_descendants(generations) {
        let inner = record.address.as_str().strip_prefix(from.as_str()).unwrap_or_default();
        let Some(mut moved) = edit.ledger.get(record.id).map(|record| (**record).clone()) else {
            continue;
        };
        moved.address = format!("{to}{inner}").as_str().into();
        if inner.is_empty() {
            (moved.parent, moved.name) = (parent, name.clone());
            edit.note(&moved, format!("{MOVED_FROM}`{from}`"));
        }
        edit.ledger.remove(record.id);
        edit.ledger.insert(moved);
    }
    attach(&mut edit.ledger, edges);
    edit.commit(lease).await
}

/// Tells of it if a plan for the stored template deletes what was moved since the last update.
pub async fn undone_move(store: &dyn Store, plan: &Plan) -> Result<Option<String>, EngineError> {
    let deleted = plan.changes.iter().filter(|change| change.action == ChangeAction::Delete);
    let deleted: HashSet<_> = deleted.map(|change| &change.address).collect();
    let Some(stack) = plan.stack.as_ref().filter(|_| !deleted.is_empty()) else { return Ok(None) };
    let starts_update = |event: &Event| {
        let is_visit = matches!(
            event.status.action,
            Action::Check | Action::Suspend | Action::Resume | Action::Snapshot
        );
        event.address.is_none() && event.status.phase == Phase::InProgress && !is_visit
    };
    let events = store.events(stack.id, 0, usize::MAX).await?;
    Ok(events.iter().rev().take_while(|event| !starts_update(event)).find_map(|event| {
        let address = event.address.as_ref().filter(|address| deleted.contains(address))?;
        let from = event.reason.strip_prefix(MOVED_FROM)?;
        Some(format!(
            "`{address}` was moved from {from} and the stored template lacks it, \
             so it would be deleted"
        ))
    }))
}

/// Takes records out of their siblings' edges, and returns all that ordered them: their own edges
/// first, then those of the modules around them. A module's promise to retain them stays too.
fn detach(ledger: &mut Ledger, records: &[Arc<ResourceRecord>]) -> Vec<Edge> {
    let mut edges = Vec::new();
    for record in records {
        for holder in ledger.lineage(record) {
            edges.extend(required(holder).map(|id| (record.id, id)));
            let dependants = ledger.children(holder.parent);
            let dependants = dependants.filter(|other| required(other).any(|id| id == holder.id));
            edges.extend(dependants.map(|other| (other.id, record.id)));
        }
        if ledger.is_retained(record) {
            ledger.change(record.id, |record| record.deletion_policy = DeletionPolicy::Retain);
        }
    }
    for &(dependant, dependency) in &edges {
        ledger.change(dependant, |record| {
            record.requires.retain(|id| *id != dependency);
            record.required_before.retain(|id| *id != dependency);
        });
    }
    edges
}

/// Edges join only siblings, so each is raised to the modules that are. One that would close a
/// cycle is left out: the next operation records the template's own.
fn attach(ledger: &mut Ledger, edges: Vec<Edge>) {
    let mut raised = HashSet::new();
    for edge in edges {
        let Some((dependant, dependency)) = raise(ledger, edge) else { continue };
        if raised.insert((dependant, dependency)) && !reaches(ledger, dependency, dependant) {
            ledger.change(dependant, |record| {
                let all: BTreeSet<_> =
                    record.requires.iter().copied().chain([dependency]).collect();
                record.requires = all.into_iter().collect();
            });
        }
    }
}

fn raise(ledger: &Ledger, (dependant, dependency): Edge) -> Option<Edge> {
    let dependency = ledger.get(dependency)?;
    ledger.lineage(ledger.get(dependant)?).find_map(|left| {
        let right = ledger.lineage(dependency).find(|right| right.parent == left.parent)?;
        Some((left.id, right.id))
    })
}

/// Linear in what `start` depends on.
fn reaches(ledger: &Ledger, start: RecordId, goal: RecordId) -> bool {
    let (mut seen, mut pending) = (HashSet::from([start]), vec![start]);
    while let Some(id) = pending.pop() {
        let next = ledger.get(id).into_iter().flat_map(|record| required(record));
        pending.extend(next.filter(|id| seen.insert(*id)));
    }
    seen.contains(&goal)
}

fn required(record: &ResourceRecord) -> impl Iterator<Item = RecordId> {
    record.requires.iter().chain(&record.required_before).copied()
}
