//! The other half of a plan: the records that the walk did not ask for, and what they hold.

use super::Announced;
use super::planner::{Findings, Planned, holds_data};
use crate::context::Context;
use crate::{Change, ChangeAction, Reason, Release, ResourceRecord, Role};

pub(super) fn complete(context: &Context, findings: Findings) -> (Vec<Change>, Announced) {
    let mut announced = Announced {
        rebuilds: findings.rebuilds,
        touched: findings.touched,
        ..Announced::default()
    };
    let records: Vec<_> = context.ledger().all().cloned().collect();
    let mut removals = Vec::new();
    for record in &records {
        let (lineage, is_retained) = {
            let ledger = context.ledger();
            let lineage: Vec<_> =
                ledger.lineage(record).map(|record| (record.id, record.role)).collect();
            (lineage, ledger.is_retained(record))
        };
        let owner = lineage.iter().find(|(_, role)| *role != Role::Owned);
        if owner.is_some_and(|(id, _)| context.is_kept(*id)) {
            announced.safe.extend((record.role != Role::Owned).then_some(record.id));
            continue;
        }
        announced.touched.extend(lineage.iter().skip(1).map(|(id, _)| *id));
        note_claims(context, record, is_retained, &mut announced);
        if record.role != Role::Owned && !findings.displaced.contains(&record.id) {
            let is_undecided =
                !record.superseded && lineage.iter().any(|(id, _)| findings.undecided.contains(id));
            removals.push(removal(context, record, is_undecided, is_retained));
        }
    }
    let changes =
        findings.planned.into_iter().map(|planned| with_takings(context, &announced, planned));
    (changes.chain(removals.into_iter().rev()).collect(), announced)
}

fn note_claims(
    context: &Context,
    record: &ResourceRecord,
    is_retained: bool,
    announced: &mut Announced,
) {
    let Some(kind) = context
        .type_of(&record.implementation)
        .ok()
        .filter(|_| !record.external && !record.is_hollow())
    else {
        return;
    };
    let held = std::iter::once(&record.properties).chain(&record.attempted);
    for claim in held.flat_map(|properties| kind.relations(properties).claims) {
        if !(is_retained && matches!(claim.release, Release::Delete)) {
            announced.claims.entry(claim.key.clone()).or_default().push((record.id, claim));
        }
    }
}

fn removal(
    context: &Context,
    record: &ResourceRecord,
    is_undecided: bool,
    is_retained: bool,
) -> Change {
    let why = match (record.superseded, is_undecided) {
        (true, _) => Reason::Superseded,
        (false, true) => Reason::Undecided,
        (false, false) => Reason::Removed,
    };
    let reasons = [why].into_iter().chain(is_retained.then_some(Reason::Retained)).collect();
    Change {
        certain: !is_undecided,
        loses_data: !is_retained && holds_data(context, record),
        is_module: record.role == Role::Module,
        ..Change::new(
            record.address.clone(),
            record.type_name.clone(),
            ChangeAction::Delete,
            reasons,
        )
    }
}

fn with_takings(
    context: &Context,
    announced: &Announced,
    Planned { record, mut change, relations, .. }: Planned,
) -> Change {
    for claim in relations.claims {
        let holders = announced
            .claims
            .get(&claim.key)
            .into_iter()
            .flatten()
            .filter(|(id, _)| Some(*id) != record);
        if let Some(holder) = holders
            .filter_map(|(id, _)| context.record(*id))
            .min_by_key(|holder| holder.role == Role::Owned)
        {
            change
                .reasons
                .push(Reason::Takes { what: claim.description, from: holder.address.clone() });
        }
    }
    change
}
