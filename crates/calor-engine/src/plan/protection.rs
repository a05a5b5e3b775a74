//! Marks the records that are protected, and refuses a plan that would harm them.
//!
//! The mark is on the record, so that it follows a resource through moves and their undoing.

use std::collections::{HashMap, HashSet};

use calor_model::{Address, Diagnostic, Span, Value};

use super::removals::Announcement;
use crate::context::Context;
use crate::engine::Engine;
use crate::error::EngineError;
use crate::request::Request;
use calor_core::{
    Change, ChangeAction, Directives, Effect, Failure, Fate, OperationKind, PropertyChange,
    RecordId, ResourceRecord, Role, StackRecord,
};

/// The most addresses that a refusal names.
const MOST_NAMED: usize = 5;

/// The records that were protected when the operation was asked for.
pub(super) struct Protected(HashSet<RecordId>);

impl Protected {
    /// It comes before any move. What was made since the last operation began is marked only now.
    pub(super) fn find(context: &Context, stored: Option<&Directives>, request: &Request) -> Self {
        let all = || stored.into_iter().chain(request.also_protected.as_deref());
        let found = Self(matching(context, |it| {
            it.protected || all().any(|directives| directives.protects(&it.address))
        }));
        found.0.iter().for_each(|id| mark(context, *id, true));
        found
    }
}

/// It comes after the moves, and is stored by the operation's first commit.
pub(super) fn direct(context: &Context, request: &Request) {
    let Some(given) = &request.directives else { return };
    let marked = matching(context, |it| it.protected);
    let wanted = matching(context, |it| given.protects(&it.address));
    marked.symmetric_difference(&wanted).for_each(|id| mark(context, *id, wanted.contains(id)));
}

/// Shows where protection begins or ends.
pub(super) fn tell(context: &Context, before: &Protected, outcome: &mut Announcement) {
    let section = |old: bool, new: bool| PropertyChange {
        name: "protect".into(),
        old: Value::from(old),
        new: Value::from(new),
        effect: Effect::InPlace,
    };
    let ledger = context.ledger();
    let changed = ledger.all().filter(|it| it.protected != before.0.contains(&it.id));
    let changed: Vec<_> = changed.filter(|it| !it.superseded).cloned().collect();
    drop(ledger);
    let changed = changed.into_iter().filter(|it| context.is_kept(it.id));
    let changed = changed.map(|it| (it.clone(), section(!it.protected, it.protected)));
    outcome.amend(changed.collect(), |change, section| change.sections.push(section));
    for change in &mut outcome.changes {
        let is_new = change.action == ChangeAction::Create && !change.is_module;
        if is_new && context.directives.protects(&change.address) {
            change.sections.retain(|it| &*it.name != "protect");
            change.sections.push(section(false, true));
        }
    }
}

/// Why the plan may not be applied, if so. Harm that may not come to pass is left to the gate.
pub(super) fn object(
    context: &Context,
    request: &Request,
    before: &Protected,
    outcome: &Announcement,
    warnings: &mut Vec<Diagnostic>,
) -> Option<Failure> {
    let mut changes: HashMap<&Address, Vec<&Change>> = HashMap::new();
    let harmful =
        outcome.changes.iter().filter(|it| it.destroys() || it.action >= ChangeAction::Replace);
    harmful.for_each(|change| changes.entry(&change.address).or_default().push(change));
    let records: Vec<_> = (context.ledger().all())
        .filter(|it| (it.protected || before.0.contains(&it.id)) && it.is_protectable())
        .cloned()
        .collect();
    let (mut harmed, mut is_lifted) = (Vec::new(), false);
    for record in records {
        let changes = changes.get(&record.address).map(Vec::as_slice).unwrap_or_default();
        let is_discarding = !record.superseded && changes.iter().any(|it| it.discards());
        let fate = outcome.fates.get(&record.id);
        if !is_discarding && fate.is_none_or(|fate| *fate == Fate::Update) {
            continue;
        }
        let is_doubtful = !changes.is_empty() && changes.iter().all(|it| !it.certain);
        if is_doubtful && record.protected && !is_discarding {
            let message = format!(
                "`{}` is protected: if it turns out to need more than an update, the operation fails there",
                record.address
            );
            warnings.push(Diagnostic::warning(&Span::default(), message));
        } else {
            is_lifted |= !record.protected;
            harmed.push(record.address.clone());
        }
    }
    harmed.dedup();
    let name = &context.key.name;
    let is_deletion =
        matches!(context.operation.kind, OperationKind::Delete | OperationKind::Abandon);
    let mut all = request.also_protected.iter().chain([&context.directives]);
    let message = match &harmed[..] {
        _ if is_deletion && all.any(|directives| directives.protects_all()) => {
            format!("stack `{name}` is protected, so it cannot be deleted")
        }
        [] => return None,
        [only] => format!("`{only}` is protected, and the plan would destroy it or let go of it"),
        many => format!(
            "{} are protected, and the plan would destroy them or let go of them",
            some_of(many)
        ),
    };
    let hint = match harmed.first().filter(|_| is_lifted) {
        Some(first) => format!(
            "protection is lifted by a step of its own: first `calor up {name} --exclude {first}`"
        ),
        None => format!("to lift that, change `protect` in `calor.yaml`, and `calor up {name}`"),
    };
    Some(Failure::new(message).with_hint(hint))
}

impl Engine {
    /// Why the stack may not be deleted yet, if others read its outputs.
    pub(super) async fn object_to_deletion(
        &self,
        stack: &StackRecord,
        request: &Request,
    ) -> Result<Option<Failure>, EngineError> {
        // A service has many stacks, and most have never met a project file.
        if request.heat_rules && stack.directives.is_none() {
            return Ok(None);
        }
        let mut readers = self.store.stacks().await?;
        readers.retain(|it| {
            it.directives.as_ref().is_some_and(|it| it.reads.contains(&stack.key))
                && !(it.is_deleted() || request.going_first.contains(&it.key))
        });
        let names: Vec<_> = readers.iter().map(|reader| &reader.key.name).collect();
        let message = format!(
            "stack `{}` cannot be deleted while it is needed by {}",
            stack.key.name,
            some_of(&names)
        );
        let hint = "delete those first, as `calor down --all` does".to_owned();
        Ok((!names.is_empty()).then(|| Failure::new(message).with_hint(hint)))
    }
}

/// What is made again the same, such as a config, needs no protection.
fn matching(context: &Context, is_chosen: impl Fn(&ResourceRecord) -> bool) -> HashSet<RecordId> {
    let ledger = context.ledger();
    let chosen = ledger.all().filter(|it| it.role == Role::Resource && is_chosen(it));
    let chosen: Vec<_> = chosen.cloned().collect();
    drop(ledger);
    let is_reproducible =
        |it: &ResourceRecord| context.type_of(it).is_ok_and(|it| it.is_reproducible());
    chosen.iter().filter(|it| !is_reproducible(it)).map(|it| it.id).collect()
}

fn mark(context: &Context, id: RecordId, is_protected: bool) {
    if context.record(id).is_some_and(|record| record.protected != is_protected) {
        context.change(id, |record| record.protected = is_protected);
    }
}

fn some_of(names: &[impl std::fmt::Display]) -> String {
    let named: Vec<_> = names.iter().take(MOST_NAMED).map(|name| format!("`{name}`")).collect();
    match names.len().saturating_sub(MOST_NAMED) {
        0 => named.join(", "),
        more => format!("{} and {more} more", named.join(", ")),
    }
}
