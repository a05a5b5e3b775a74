//! Carries out the moves and imports that a project file lists, once, however long they stay there.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_model::{Address, Diagnostic};

use super::removals::Announcement;
use crate::context::Context;
use crate::error::EngineError;
use crate::moves::Moved;
use crate::request::Request;
use crate::walk::Tree;
use calor_core::{ChangeAction, Directives, OperationKind, Origin, Role};

/// Makes each move that has something to move and a free place for it.
pub(super) fn make_moves(
    context: &Context,
    request: &Request,
    stored: Option<&Directives>,
) -> Result<Vec<Moved>, EngineError> {
    let mut waiting: Vec<_> = request.directives.iter().flat_map(|it| &it.moved).collect();
    let (mut ledger, mut moves) = (context.ledger(), Vec::<Moved>::new());
    // One move can free the place, or fill the origin, of another.
    while !waiting.is_empty() {
        let taken: HashSet<_> = ledger.all().map(|record| record.address.clone()).collect();
        let is_due = |(from, to): &&(Address, Address)| taken.contains(from) && !taken.contains(to);
        let Some(position) = waiting.iter().position(is_due) else { break };
        let pair @ (from, to) = waiting.remove(position);
        let generations = ledger.at(from);
        let is_on_its_way = generations.iter().any(|record| {
            record.intended_address.is_some()
                || record.moves.iter().any(|earlier| earlier.from == *to)
                || moves.iter().any(|moved| moved.record == record.id)
        });
        // Otherwise it came to the origin after the move was made.
        if is_on_its_way || !stored.is_some_and(|stored| stored.moved.contains(pair)) {
            moves.extend(ledger.relocate(generations, to).map_err(|error| {
                let error = Diagnostic::error(&request.span_of(from), error.to_string());
                EngineError::Invalid(vec![error])
            })?);
        }
    }
    Ok(moves)
}

/// A move must never be what gets a resource deleted, nor be passed over so that one is.
pub(super) fn check_moves(
    context: &Context,
    request: &Request,
    stored: Option<&Directives>,
    moves: &[Moved],
    outcome: &Announcement,
) -> Result<(), EngineError> {
    let Some(given) = request.directives.as_ref().filter(|it| !it.moved.is_empty()) else {
        return Ok(());
    };
    let deleted =
        outcome.changes.iter().filter(|it| it.action == ChangeAction::Delete && it.certain);
    let deleted: HashSet<_> = deleted.map(|change| &change.address).collect();
    let is_leaving = |address: &Address| {
        let current = || context.ledger().at(address).into_iter().find(|it| !it.superseded);
        deleted.contains(address) && current().is_some_and(|it| !context.is_kept(it.id))
    };
    let made: HashMap<_, _> = moves.iter().map(|moved| (&moved.from, moved.record)).collect();
    let mistake = |pair @ (from, to): &(Address, Address)| {
        let message = match made.get(from).and_then(|id| context.record(*id)) {
            Some(record) if is_leaving(&record.address) => {
                format!("`{from}` is moved to `{}`, which the template lacks", record.address)
            }
            None if is_leaving(from) && !stored.is_some_and(|it| it.moved.contains(pair)) => {
                format!("`{from}` cannot be moved to `{to}`, which the stack has already")
            }
            _ => return None,
        };
        let hint = "mend the move, or remove it if the resource is to be deleted".to_owned();
        Some(Diagnostic::error(&request.span_of(from), message).with_hint(hint))
    };
    let errors: Vec<_> = given.moved.iter().filter_map(mistake).collect();
    if errors.is_empty() { Ok(()) } else { Err(EngineError::Invalid(errors)) }
}

/// Those that are given, or else the stack's own, which follow its resources back to where they were.
pub(super) fn in_force(
    context: &Context,
    request: &Request,
    stored: Option<&Directives>,
    moves: &[Moved],
) -> Option<Arc<Directives>> {
    if request.directives.is_some() {
        return request.directives.clone();
    }
    let (mut directives, operation) = (stored?.clone(), &context.operation);
    for Moved { record, from } in moves {
        context.record(*record).inspect(|record| directives.follow(from, &record.address));
    }
    let former = operation.former_directives.as_ref().filter(|_| operation.is_rolling_back);
    former.inspect(|former| directives.restore(former));
    Some(directives.into())
}

/// Adds to the operation each import at whose address the stack has nothing.
pub(super) fn choose_imports(
    context: &mut Context,
    request: &Request,
    stored: Option<&Directives>,
) -> Result<(), EngineError> {
    let Some(given) = request.directives.as_ref().filter(|it| !it.imports.is_empty()) else {
        return Ok(());
    };
    let OperationKind::Converge { imports, .. } = &mut context.operation.kind else {
        return Ok(());
    };
    let ledger = context.ledger.get_mut();
    let held = ledger.all().filter(|it| it.role == Role::Resource && !it.superseded);
    let held = held.filter(|it| it.physical_id.is_some() || it.is_ready());
    let held: HashMap<_, _> = held.map(|record| (&record.address, record)).collect();
    let mut errors = Vec::new();
    for (address, id) in &given.imports {
        let is_old = stored.is_some_and(|stored| stored.imports.get(address) == Some(id));
        match held.get(address) {
            Some(record) => {
                let is_named = matches!(record.origin, Origin::Imported(_))
                    && record.properties["name"].as_str() == Some(id);
                if !(is_old || is_named || record.physical_id.as_ref() == Some(id)) {
                    let message = format!("the stack has another `{address}` than `{id}` already");
                    let hint =
                        "remove the import, or first let go of the present one with `calor forget`";
                    let error = Diagnostic::error(&request.span_of(address), message);
                    errors.push(error.with_hint(hint.to_owned()));
                }
            }
            None if is_old && ledger.with_physical_id(id).next().is_some() => {}
            None => _ = imports.entry(address.clone()).or_insert_with(|| id.clone()),
        }
    }
    if errors.is_empty() { Ok(()) } else { Err(EngineError::Invalid(errors)) }
}

/// A misspelt address would protect, ignore or import nothing.
pub(super) fn mistakes(
    tree: &Tree,
    request: &Request,
    stored: Option<&Directives>,
) -> Vec<Diagnostic> {
    let Some(given) = &request.directives else { return Vec::new() };
    let mut mistakes = tree.misdirections(given);
    // An import outlives its resource.
    mistakes.retain(|(entry, _)| {
        let address = Address::from(entry.as_str());
        let before = stored.and_then(|stored| stored.imports.get(&address));
        before.is_none() || before != given.imports.get(&address)
    });
    let place =
        |(entry, error): (String, Diagnostic)| Diagnostic { span: request.span_of(entry), ..error };
    mistakes.into_iter().map(place).collect()
}
