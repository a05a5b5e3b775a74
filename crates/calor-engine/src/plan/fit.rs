//! Tells each place what the operation will do there and in what order, and hears whether it fits.

use std::collections::{HashMap, HashSet};

use calor_model::{Diagnostic, DiagnosticKind, Map, Problem, Severity, Span, Value};

use super::planner::Findings;
use crate::context::{Context, Foresight};
use crate::decide::Decision;
use crate::operation::Intent;
use crate::request::Request;
use crate::site::{Leaf, NodeId, Presence, Site};
use crate::walk::{Report, Tree};
use calor_core::{
    Objection, OperationKind, Place, Prospect, RecordId, Release, ResourceRecord, Role, Shape, Turn,
};

/// A resource that is to be made or changed.
pub(super) struct Wanted {
    site: Site,
    prospect: Prospect,
    record: Option<RecordId>,
    claims: Vec<String>,
}

/// The prospects so far, and what they have done to the records.
struct Outlook<'a> {
    context: &'a Context,
    prospects: Vec<(Place, Prospect)>,
    released: HashSet<RecordId>,
    deleted: HashSet<RecordId>,
}

/// Only a new goal of a user's is checked. Heat accepts what cannot fit, and then fails.
pub(super) fn is_checked(context: &Context, request: &Request) -> bool {
    let operation = &context.operation;
    matches!(operation.kind, OperationKind::Converge { .. })
        && !request.is_survey(operation)
        && !(operation.is_rolling_back || request.skip_checks || request.heat_rules)
}

impl Wanted {
    /// None for what takes nothing of a cloud that is known.
    /// `edits` are the values that the look has found in place of the recorded ones.
    pub(super) fn new(
        leaf: &Leaf,
        decision: &Decision,
        reference: &Value,
        edits: Option<&Map>,
    ) -> Option<Self> {
        let (site, kind) = (&leaf.site, &leaf.kind);
        if kind.is_local() || !site.place.is_known() || site.presence == Presence::Sample {
            return None;
        }
        let properties = &decision.resolved.properties;
        let record = decision.in_place.as_ref().map(|in_place| &*in_place.record);
        let made = record.filter(|record| record.physical_id.is_some());
        let shape =
            |it: &Value| Shape { properties: kind.native_properties(it), is_released: false };
        let held = made.map(|record| surely_held(record, properties, edits));
        let is_settled = held.as_ref().is_none_or(|(_, is_whole)| *is_whole);
        let prospect = Prospect {
            address: site.address.clone(),
            type_name: kind.native_name().to_owned(),
            reference: made.map_or_else(|| reference.clone(), ResourceRecord::id_value),
            before: held.map(|(held, _)| shape(&held)),
            after: Some(shape(properties)),
            is_certain: is_settled && !record.is_some_and(ResourceRecord::is_requested),
            replaces: record.is_none() && decision.current.as_ref().is_some_and(|it| it.is_ready()),
            goes_last: false,
            turns: Vec::new(),
        };
        let claims = kind.relations(properties).claims.into_iter().map(|it| it.key).collect();
        Some(Self { site: site.clone(), prospect, record: record.map(|it| it.id), claims })
    }
}

/// Takes the wanted resources out of `findings`, once it is known which changes are certain.
pub(super) fn take_wanted(findings: &mut Findings) -> Vec<Wanted> {
    let doubtful = findings.planned.iter().filter(|planned| !planned.change.certain);
    let doubtful: HashSet<NodeId> = doubtful.map(|planned| planned.node).collect();
    let mut wanted = std::mem::take(&mut findings.wanted);
    wanted.iter_mut().for_each(|it| it.prospect.is_certain &= !doubtful.contains(&it.site.node));
    wanted
}

pub(super) fn prospects(
    context: &Context,
    tree: Option<Tree>,
    foresight: &Foresight,
    wanted: &[Wanted],
) -> Vec<(Place, Prospect)> {
    let Some(tree) = &tree else { return Vec::new() };
    let (released, deleted) = (HashSet::new(), HashSet::new());
    let mut outlook = Outlook { context, prospects: Vec::new(), released, deleted };
    wanted.iter().for_each(|wanted| outlook.bring_in_line(tree, foresight, wanted));
    for (turns, group, members) in tree.clean_ups() {
        let records = context.members(group, &members);
        let unwanted = records.iter().filter(|it| !context.is_kept(owner(context, it).0));
        unwanted.for_each(|record| outlook.take_from(record, &Release::Delete, &turns));
    }
    outlook.clean_up(wanted);
    outlook.prospects
}

/// Why the operation cannot succeed, or may not.
pub(super) async fn objections(
    context: &Context,
    intent: &Intent,
    mut rest: Vec<(Place, Prospect)>,
    wanted: &[Wanted],
) -> Vec<Diagnostic> {
    let by_address: HashMap<_, _> = wanted.iter().map(|it| (&it.site.address, it)).collect();
    let report = Report::default();
    while let Some((place, _)) = rest.first().cloned() {
        let here = rest.extract_if(.., |(other, _)| other.is(&place));
        let here: Vec<_> = here.map(|(_, prospect)| prospect).collect();
        // What goes with no known id may be the very thing that seems to be in the way.
        let is_blind = here.iter().any(|it| it.after.is_none() && it.reference.as_str().is_none());
        for Objection { address, problem } in context.catalog_at(&place).check(&here).await {
            let subject = address.as_ref().and_then(|address| by_address.get(address));
            let mut diagnostic = explain(context, subject.copied(), problem);
            if !place.is_own() {
                diagnostic = diagnostic.with_note(format!("in {place}"));
            }
            // Whatever it lacks, an operation that was killed may go on.
            if intent.carries_on || is_blind {
                diagnostic.severity = Severity::Warning;
            }
            if diagnostic.is_error() {
                diagnostic.kind = DiagnosticKind::Misfit;
            }
            report.add(subject.map(|it| &it.site), diagnostic);
        }
    }
    report.take()
}

impl Outlook<'_> {
    /// What stands in the resource's way goes first.
    fn bring_in_line(&mut self, tree: &Tree, foresight: &Foresight, wanted: &Wanted) {
        let (context, site) = (self.context, &wanted.site);
        let turns = |position| tree.turns_within(site.node, position);
        let holders = wanted.claims.iter().filter_map(|key| foresight.claims.get(key)).flatten();
        let ids: HashSet<_> = holders.clone().map(|(id, _)| *id).collect();
        for (holder, claim) in holders {
            if let Some(holder) = context.record(*holder).filter(|it| it.place.is(&site.place)) {
                // A part may hold a thing under a name that its owner does not use.
                match ids.contains(&owner(context, &holder).0) {
                    true => self.take_from(&holder, &claim.release, &turns(0)),
                    false => self.release(&holder, &claim.release, &turns(0)),
                }
                self.take_loose_parts(holder.id, &turns(0));
            }
        }
        // It goes on with what an unfinished operation has made for it, and so needs less.
        if let Some(id) = wanted.record {
            self.take_loose_parts(id, &turns(0));
        }
        let prospect = Prospect { turns: turns(1), ..wanted.prospect.clone() };
        self.prospects.push((site.place.clone(), prospect));
    }

    /// What goes at the end, and the parts that an update of their owner may delete.
    fn clean_up(&mut self, wanted: &[Wanted]) {
        let context = self.context;
        let updated: HashSet<_> = wanted.iter().filter_map(|it| it.record).collect();
        let records: Vec<_> =
            context.ledger().all().filter(|it| it.role != Role::Module).cloned().collect();
        for record in records {
            let owner = owner(context, &record).0;
            let goes = !context.is_kept(owner);
            let may_go = goes || (record.role == Role::Owned && updated.contains(&owner));
            let is_spared = context.is_retained(&record) || record.is_external();
            if may_go && !is_spared && !record.is_absent() && !self.deleted.contains(&record.id) {
                let prospect = deletion(context, &record);
                let prospect = prospect.map(|it| Prospect {
                    is_certain: goes && it.is_certain,
                    goes_last: true,
                    ..it
                });
                self.prospects.extend(prospect.map(|it| (record.place.clone(), it)));
            }
        }
    }

    fn take_loose_parts(&mut self, owner: RecordId, turns: &[Turn]) {
        let owned: Vec<_> = self.context.ledger().children(Some(owner)).cloned().collect();
        owned.iter().for_each(|owned| self.take_from(owned, &Release::Delete, turns));
    }

    fn take_from(&mut self, record: &ResourceRecord, release: &Release, turns: &[Turn]) {
        // Once an owner exists, its properties account for what it owns, unless it is half changed.
        let is_counted = match record.role {
            Role::Resource => true,
            Role::Owned => !owner(self.context, record).1,
            Role::Module => false,
        };
        if is_counted {
            self.release(record, release, turns);
        }
    }

    fn release(&mut self, record: &ResourceRecord, release: &Release, turns: &[Turn]) {
        let context = self.context;
        // What is broken may have to be deleted to give anything up.
        let is_sound = record.is_ready() && !record.is_unhealthy() && !record.is_deleting();
        let stays =
            matches!(release, Release::Property(_)) && (is_sound || context.is_retained(record));
        let is_there = record.physical_id.is_some() || record.is_requested();
        let is_released = self.released.contains(&record.id);
        let is_due = match stays {
            true => !is_released,
            false => !context.is_retained(record) && !record.is_external(),
        };
        if !(is_there && is_due) || self.deleted.contains(&record.id) {
            return;
        }
        let Some(prospect) = deletion(context, record) else { return };
        if stays { &mut self.released } else { &mut self.deleted }.insert(record.id);
        let shape = |is_released| prospect.before.clone().map(|it| Shape { is_released, ..it });
        let (before, after) = (shape(is_released), shape(true).filter(|_| stays));
        let prospect = Prospect { before, after, turns: turns.to_vec(), ..prospect };
        self.prospects.push((record.place.clone(), prospect));
    }
}

/// None for what takes nothing of a cloud.
fn deletion(context: &Context, record: &ResourceRecord) -> Option<Prospect> {
    let kind = context.type_of(record).ok().filter(|kind| !kind.is_local())?;
    let properties = kind.native_properties(&record.properties);
    Some(Prospect {
        address: record.address.clone(),
        type_name: kind.native_name().to_owned(),
        reference: record.id_value(),
        before: Some(Shape { properties, is_released: false }),
        after: None,
        // One that has begun to give something up may no longer hold it.
        is_certain: record.physical_id.is_some()
            && !record.may_be_half_deleted()
            && record.pending.children().all(Value::is_known),
        replaces: false,
        goes_last: false,
        turns: Vec::new(),
    })
}

/// The record that owns this one, or else itself, and whether that is made and at rest.
fn owner(context: &Context, record: &ResourceRecord) -> (RecordId, bool) {
    let ledger = context.ledger();
    let owner = ledger.owner(record);
    // A list that was seen to differ may have left a part loose.
    let is_plain = |seen: &Value| seen.is_known() && seen.as_list().is_none();
    let is_at_rest = !owner.is_deleting() && owner.pending.children().all(is_plain);
    (owner.id, owner.physical_id.is_some() && is_at_rest)
}

/// The properties, each unknown unless the cloud is sure to hold it, and whether none is.
fn surely_held(record: &ResourceRecord, wanted: &Value, edits: Option<&Map>) -> (Value, bool) {
    let (mut held, mut is_whole) = (record.properties.clone(), record.is_ready());
    // A list is filled one call at a time.
    for (name, value) in record.properties.entries().iter().filter(|_| !record.is_ready()) {
        if value.as_list().is_some() {
            held = held.with(name.clone(), Value::unknown());
        }
    }
    for (name, seen) in edits.into_iter().flatten() {
        if seen.as_list().is_none() && wanted[name] != record.properties[name] {
            held = held.with(name.clone(), seen.clone());
        }
    }
    for (name, seen) in record.pending.entries() {
        let is_sure = seen.is_known() && (seen.as_list().is_none() || record.status.is_complete());
        held = held.with(name.clone(), if is_sure { seen.clone() } else { Value::unknown() });
        is_whole &= is_sure;
    }
    (held, is_whole)
}

fn explain(context: &Context, subject: Option<&Wanted>, mut problem: Problem) -> Diagnostic {
    let shape = subject.and_then(|it| it.prospect.after.as_ref());
    let scrub = |text: &str| context.secrets.scrub(shape.map(|it| &it.properties), text);
    (problem.message, problem.hint) = (scrub(&problem.message), problem.hint.as_deref().map(scrub));
    match subject {
        Some(Wanted { site, .. }) => site.written.explain(problem, &site.span),
        None => Diagnostic {
            severity: problem.severity,
            ..Diagnostic::error(&Span::default(), problem.message).with_hint(problem.hint)
        },
    }
}
