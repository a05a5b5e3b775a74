//! Tells what the look has found, and what the plan does about each part of it.

use std::collections::{BTreeSet, HashMap};

use calor_model::{Address, Data, Name, Value};

use super::look::{Sighting, Survey};
use super::planner::{Findings, Planned};
use crate::context::Context;
use crate::refresh::{GONE, obstacle};
use calor_core::{
    Action, Change, ChangeAction, Drift, Edit, EditOutcome, Effect, Finding, Lifecycle, Overwrite,
    Reason, ResourceRecord, Role,
};

const MOST_NAMED: usize = 5;

/// Gives each finding, and the resources that exist and would lose their data only because
/// something that is gone is made again.
pub(super) fn tell(context: &Context, findings: &mut Findings) -> (Vec<Drift>, BTreeSet<Address>) {
    let Findings { planned, survey, .. } = findings;
    let is_news = |record: &ResourceRecord| {
        is_gone(record) || !record.pending.is_null() || survey.sightings.contains_key(&record.id)
    };
    let records: Vec<_> =
        context.ledger().all().filter(|it| !it.superseded && is_news(it)).cloned().collect();
    if records.is_empty() {
        return Default::default();
    }
    let positions: HashMap<_, _> =
        planned.iter().enumerate().map(|(at, it)| (it.change.address.clone(), at)).collect();
    let gone = records.iter().filter(|record| is_gone(record));
    let (mut dependants, casualties) =
        consequences(planned, gone.filter_map(|record| positions.get(&record.address).copied()));
    let mut drift = Vec::new();
    for record in records {
        let position = positions.get(&record.address).copied();
        let holds_data = context
            .type_of(&record)
            .is_ok_and(|kind| kind.stores_data() || kind.loses_data(&record.properties, false));
        let mut notes = Vec::new();
        let finding = match survey.sightings.get(&record.id) {
            _ if is_gone(&record) => {
                let was_made =
                    record.status.is_complete() || record.status.action != Action::Create;
                let held_data = holds_data && was_made;
                let reached = position.and_then(|at| dependants.remove(&at)).unwrap_or_default();
                let reached: Vec<_> = reached.iter().map(|at| &planned[*at].change).collect();
                notes
                    .extend(held_data.then(|| "its data went with it, and is not restored".into()));
                notes.extend(remaking(&reached));
                let owner = context.ledger().owner(&record).id;
                let is_remade = position.is_some()
                    || (record.role == Role::Owned && survey.updates.contains_key(&owner));
                let dependants = reached.iter().map(|change| change.address.clone()).collect();
                Finding::Gone { held_data, is_remade, dependants }
            }
            Some(Sighting::Broken(why)) => Finding::Broken { why: why.clone(), holds_data },
            Some(Sighting::Unseen(why)) => Finding::Unseen(why.clone()),
            Some(Sighting::Edited(_)) | None => match edits(context, survey, &record) {
                edits if edits.is_empty() => continue,
                edits => Finding::Edited(edits),
            },
        };
        if let Finding::Broken { why, .. } | Finding::Unseen(why) = &finding
            && survey.updates.contains_key(&record.id)
        {
            notes.push(format!("the update may fail: {why}"));
        }
        if let Some(position) = position {
            planned[position].change.reasons.extend(notes.into_iter().map(Reason::Note));
        }
        let (address, type_name) = (record.address.clone(), record.type_name.clone());
        drift.push(Drift { address, type_name, finding });
    }
    (drift, casualties)
}

/// A record is also gone while a hook holds its deletion.
fn is_gone(record: &ResourceRecord) -> bool {
    record.lifecycle() == Lifecycle::Gone && record.reason == GONE
}

/// For each of the changes at `gone`, the positions of those that it causes; and the casualties.
/// `planned` has causes ahead of their effects, so one pass is enough.
fn consequences(
    planned: &[Planned],
    gone: impl Iterator<Item = usize>,
) -> (HashMap<usize, Vec<usize>>, BTreeSet<Address>) {
    let mut roots: HashMap<&Address, usize> =
        gone.map(|at| (&planned[at].change.address, at)).collect();
    let (mut dependants, mut casualties) = (HashMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (position, Planned { change, .. }) in planned.iter().enumerate() {
        let (mut own_roots, mut is_asked_for) = (Vec::new(), false);
        for reason in &change.reasons {
            let Reason::Property { name, causes, .. } = reason else { continue };
            let property = change.properties.iter().find(|property| property.name == *name);
            let is_harmful = property.is_some_and(|it| it.effect >= Effect::Rebuild);
            match causes.first().and_then(|(cause, _)| roots.get(cause)) {
                Some(root) => own_roots.push((*root, is_harmful)),
                None => is_asked_for |= is_harmful,
            }
        }
        for (root, _) in own_roots.iter().filter(|_| !change.is_module) {
            let caused = dependants.entry(*root).or_default();
            caused.extend((caused.last() != Some(&position)).then_some(position));
        }
        if change.loses_data && !is_asked_for && own_roots.iter().any(|(_, harms)| *harms) {
            casualties.insert(change.address.clone());
        }
        if let Some((root, _)) = own_roots.first() {
            roots.entry(&change.address).or_insert(*root);
        }
    }
    (dependants, casualties)
}

/// Such as "making it again replaces `link`", for each thing that is done to dependants.
fn remaking(dependants: &[&Change]) -> impl Iterator<Item = String> {
    let verb = |change: &Change| match (change.action, change.rebuilds, change.certain) {
        (ChangeAction::Replace, _, true) => "replaces",
        (ChangeAction::Replace, _, false) => "may replace",
        (_, true, true) => "rebuilds",
        (_, true, false) => "may rebuild",
        (_, false, true) => "updates",
        (_, false, false) => "may update",
    };
    let verbs = ["replaces", "may replace", "rebuilds", "may rebuild", "updates", "may update"];
    verbs.into_iter().filter_map(move |wanted| {
        let mut alike = dependants.iter().filter(|change| verb(change) == wanted);
        let mut names: Vec<_> =
            alike.by_ref().take(MOST_NAMED).map(|it| format!("`{}`", it.address)).collect();
        names.extend(Some(alike.count()).filter(|it| *it > 0).map(|it| format!("and {it} more")));
        (!names.is_empty()).then(|| format!("making it again {wanted} {}", names.join(", ")))
    })
}

fn edits(context: &Context, survey: &Survey, record: &ResourceRecord) -> Vec<Edit> {
    let mut edits = Vec::new();
    for (name, seen) in record.pending.entries().iter().filter(|(_, seen)| seen.is_known()) {
        let values = [&record.properties[name], seen, &record.properties[name]];
        split(name, values, &mut |edit| {
            edits.push(Edit { outcome: EditOutcome::Repaired, ..edit })
        });
    }
    let Some(edited) = survey.edits(record.id) else { return edits };
    let wanted = survey.updates.get(&record.id).map_or(&record.properties, |diff| &diff.new);
    let follows = |name| survey.followers.get(&record.id).is_some_and(|(it, _)| it == name);
    for (name, seen) in edited {
        // What else is pending is half an update's doing, or is told of above.
        if record.pending.get(name).is_none() || follows(name) {
            split(name, [&record.properties[name], seen, &wanted[name]], &mut |edit| {
                let outcome = outcome(context, survey, record, (name, seen), &edit);
                edits.push(Edit { outcome, ..edit });
            });
        }
    }
    edits
}

/// What becomes of `edit`, which is a part of what was `seen` of the property `name`.
fn outcome(
    context: &Context,
    survey: &Survey,
    record: &ResourceRecord,
    (name, seen): (&Name, &Value),
    edit: &Edit,
) -> EditOutcome {
    let owner = context.ledger().owner(record).id;
    if !context.is_kept(owner) && !context.is_retained(record) {
        return EditOutcome::Discarded;
    }
    let update = survey.updates.get(&record.id).zip(context.type_of(record).ok());
    let overwrite = update.as_ref().map(|(diff, kind)| kind.overwrites(diff, name));
    let is_known = update.is_some_and(|(diff, _)| diff.new[name].is_known());
    match overwrite {
        Some(Overwrite::OwnEntries) if edit.recorded.is_null() => EditOutcome::LeftAlone,
        Some(Overwrite::OwnEntries | Overwrite::Whole) if is_known => EditOutcome::Overwritten,
        Some(Overwrite::OwnEntries | Overwrite::Whole) => EditOutcome::MayBeOverwritten,
        // Only the owner's update works out what it wants of its parts.
        _ if record.role == Role::Owned && survey.updates.contains_key(&owner) => {
            EditOutcome::MayBeOverwritten
        }
        _ => obstacle(context, record, &record.properties, name, seen)
            .map_or(EditOutcome::LeftAlone, EditOutcome::PastRepair),
    }
}

/// Gives `found` the smallest parts in which `seen` is neither as recorded nor as now wanted.
/// A list costs the square of its length, which quotas keep small.
fn split(path: &str, [recorded, seen, wanted]: [&Value; 3], found: &mut dyn FnMut(Edit)) {
    if seen == recorded || seen == wanted {
        return;
    }
    let edit = |is_item, recorded: &Value, seen: &Value| {
        let (path, recorded, seen) = (path.to_owned(), recorded.clone(), seen.clone());
        Edit { path, is_item, recorded, seen, outcome: EditOutcome::LeftAlone }
    };
    match (recorded.data(), seen.data()) {
        _ if recorded.is_secret() || seen.is_secret() => found(edit(false, recorded, seen)),
        (Data::Map(before), Data::Map(after)) => {
            for key in before.keys().chain(after.keys().filter(|key| !before.contains_key(*key))) {
                split(&format!("{path}.{key}"), [&recorded[key], &seen[key], &wanted[key]], found);
            }
        }
        (Data::List(before), Data::List(after))
            if before.iter().any(|it| !after.contains(it))
                || after.iter().any(|it| !before.contains(it)) =>
        {
            let is_wanted = |item| !wanted.is_known() || wanted.items().contains(item);
            for item in before.iter().filter(|item| !after.contains(item) && is_wanted(item)) {
                found(edit(true, item, &Value::NULL));
            }
            for item in
                after.iter().filter(|it| !before.contains(it) && !wanted.items().contains(it))
            {
                found(edit(true, &Value::NULL, item));
            }
        }
        _ => found(edit(false, recorded, seen)),
    }
}
