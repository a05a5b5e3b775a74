//! What an operation changes in the records before the walk. A plan does that in memory, and the
//! operation's first commit stores it.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::Plan;
use super::pass::require_known;
use crate::context::Context;
use crate::error::EngineError;
use crate::lifecycle::note_expansion;
use crate::moves::{Moved, net};
use crate::operation::{Destination, Intent};
use crate::request::{Goal, Request};
use calor_core::{Change, ChangeAction, OperationKind, RecordId, ResourceRecord, Role};
use calor_model::{Address, Program, Value};

/// Gives resources the addresses that the destination knows them by.
pub(super) fn place(
    context: &Context,
    intent: &Intent,
    again: &[(Address, Address)],
) -> Vec<Moved> {
    let mut ledger = context.ledger();
    let mut moves = match intent.destination {
        Destination::Revision(_) if intent.operation.is_rolling_back => ledger.take_back_moves(),
        Destination::Revision(number) => ledger.follow_moves_to(number),
        _ => Vec::new(),
    };
    for (from, to) in again {
        let generations = ledger.at(from);
        moves.extend(ledger.relocate(generations, to).unwrap_or_default());
    }
    net(moves, &ledger)
}

/// Where the plan deletes a resource and creates one at the address that it had been moved to.
pub(super) fn moves_to_repeat(plan: &Plan) -> Vec<(Address, Address)> {
    let intended = plan.ledger.all().filter(|record| !record.superseded);
    let intended =
        intended.filter_map(|it| Some((it.address.clone(), it.intended_address.clone()?)));
    let followed = (plan.moves.iter())
        .filter_map(|it| Some((plan.ledger.get(it.record)?.address.clone(), it.from.clone())));
    let mut intended: Vec<_> = intended.chain(followed).collect();
    if !intended.is_empty() {
        let changes: HashSet<_> = plan.changes.iter().map(|it| (&it.address, it.action)).collect();
        intended.retain(|(from, to)| {
            changes.contains(&(from, ChangeAction::Delete))
                && changes.contains(&(to, ChangeAction::Create))
                && plan.ledger.at(to).is_empty()
        });
    }
    intended
}

/// The records that the plan would replace or may keep, or that are about to be moved, though their deletion
/// may never have reached the cloud.
pub(super) fn reprieved(plan: &Plan, moves: &[(Address, Address)]) -> BTreeSet<RecordId> {
    let may_stay = |change: &&Change| change.action == ChangeAction::Replace || !change.certain;
    let replaced = plan.changes.iter().filter(may_stay);
    let addresses = replaced.map(|change| &change.address).chain(moves.iter().map(|(at, _)| at));
    let records = addresses.flat_map(|address| plan.ledger.at(address));
    let doubted = records.filter(|it| it.may_be_half_deleted() && it.is_ready() && !it.superseded);
    doubted.map(|record| record.id).collect()
}

/// Settles which records are replaced on request, or because a module around them is unhealthy.
/// They are named by id, so that a resumed operation does not replace their replacements.
pub(super) fn choose_replacements(
    context: &mut Context,
    request: &Request,
    intent: &Intent,
    program: Option<&Program>,
) -> Result<(), EngineError> {
    let asked = with_carried(context, program, &request.replace);
    let ledger = context.ledger.get_mut();
    require_known(&request.replace, ledger.all().map(|record| &record.address))?;
    let OperationKind::Converge { replace, .. } = &mut context.operation.kind else {
        return Ok(());
    };
    if intent.is_resumed {
        return Ok(());
    }
    let is_chosen = |record: &ResourceRecord| {
        asked.contains(&record.address) || (record.role == Role::Module && record.is_unhealthy())
    };
    let chosen =
        ledger.with_descendants(ledger.all().filter(|it| is_chosen(it)).cloned().collect());
    replace.extend(chosen.iter().filter(|record| record.role == Role::Resource).map(|it| it.id));
    Ok(())
}

/// The addresses, and those of what they carry in the cloud. Stored data is replaced only by name.
fn with_carried(
    context: &Context,
    program: Option<&Program>,
    asked: &[Address],
) -> HashSet<Address> {
    let (mut found, mut pending) = (HashSet::new(), asked.to_vec());
    while let Some(address) = pending.pop() {
        let record = context.ledger().at(&address).pop().filter(|it| it.parent.is_none());
        let upkeep = record.and_then(|it| program?.root.resources.get(&it.name)?.upkeep.as_ref());
        for name in upkeep.filter(|_| !found.contains(&address)).iter().flat_map(|it| &it.carries) {
            let carried = context.ledger().current(None, name).filter(|it| !it.is_external());
            let is_redone = |it: &Arc<ResourceRecord>| {
                context.type_of(it).is_ok_and(|kind| !kind.is_local() && !kind.stores_data())
            };
            pending.extend(carried.filter(is_redone).map(|it| it.address.clone()));
        }
        found.insert(address);
    }
    found
}

/// Gives a resized group its new data, or every group its old data back. Returns the resized
/// group, and why it is resized.
pub(super) fn set_group_data(context: &Context, request: &Request) -> Option<(RecordId, String)> {
    let operation = &context.operation;
    if operation.is_rolling_back {
        let changed = |record: &ResourceRecord| {
            let undo = record.undo.as_ref().filter(|undo| undo.serial >= operation.since)?;
            Some((record.id, undo.data.clone()))
        };
        let changed: Vec<_> = context.ledger().all().filter_map(|record| changed(record)).collect();
        changed.into_iter().for_each(|(id, data)| context.change(id, |record| record.data = data));
    }
    let Goal::Resize(resize) = &request.goal else { return None };
    let group = context.ledger().at(&resize.group).into_iter().find(|record| !record.superseded)?;
    note_expansion(context, group.id, &resize.data, &Value::NULL);
    if let Some(amendment) = &resize.amendment {
        // What is inside gets its templates and parameters from the module again.
        let inside = context.ledger().with_descendants(vec![group.clone()]);
        for record in inside.iter().filter(|record| !record.amendment.is_null()) {
            context.change(record.id, |record| record.amendment = calor_model::Value::NULL);
        }
        context.change(group.id, |record| record.amendment = amendment.clone());
    }
    Some((group.id, resize.reason.clone()))
}
