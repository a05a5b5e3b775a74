//! Works out which installations leave their hosts, and tells of each script that will run.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use calor_model::{Address, Unknown, Value};

use super::closure::is_group;
use super::planner::{Findings, Planner};
use crate::context::Context;
use crate::decide::Decision;
use crate::departures::{Departure, Departures};
use crate::graph::end;
use crate::lifecycle::deletion_order;
use crate::site::Leaf;
use calor_core::{Change, ChangeAction, Fate, Occasion, Place, Reason, RecordId, ResourceRecord};

impl Planner<'_> {
    pub(super) fn note_run(&self, leaf: &Leaf, decision: &Decision) {
        let occasion = match decision.in_place.as_ref().filter(|it| it.record.is_ready()) {
            Some(update) if !update.needs_work() => return,
            Some(update) => Occasion::Update(&update.record, &update.diff),
            None => Occasion::Create(&decision.resolved.properties),
        };
        let run = leaf.kind.runs(occasion, &|id| address_of(self.context, &leaf.site.place, id));
        self.findings().runs.extend(run.map(|run| (leaf.site.node, run)));
    }
}

/// `removals` are the changes of the records that nothing replaces. Linear in the records and their
/// edges.
pub(super) fn plan(
    context: &Context,
    records: &[Arc<ResourceRecord>],
    fates: &BTreeMap<RecordId, Fate>,
    findings: &mut Findings,
    removals: &mut [(RecordId, Change)],
) -> Departures {
    let Findings { planned, runs, .. } = findings;
    let successors: HashMap<Address, usize> =
        planned.iter().enumerate().map(|(at, it)| (it.change.address.clone(), at)).collect();
    let removed: HashMap<RecordId, usize> =
        removals.iter().enumerate().map(|(at, (id, _))| (*id, at)).collect();
    let (mut departures, mut goals, mut with_successor) = (Vec::new(), Vec::new(), HashSet::new());
    for (number, record) in records.iter().enumerate() {
        if fates.get(&record.id) != Some(&Fate::Delete) {
            continue;
        }
        let hosts = context.hosts_of(record);
        if hosts.is_empty() || !context.type_of(record).is_ok_and(|it| it.uninstalls(record)) {
            continue;
        }
        let successor = successors.get(&record.address).map(|at| &planned[*at]);
        let is_certain = match removed.get(&record.id) {
            Some(at) => removals[*at].1.certain,
            None => successor.is_some_and(|it| it.change.certain && !is_only_wiped(&it.change)),
        };
        let is_succeeded = successor.is_some_and(|it| !it.relations.hosts.is_empty());
        let hosts_stay = context.keeps_hosts(&record.place, &hosts);
        if is_succeeded && hosts_stay {
            goals.push(end(number));
            with_successor.insert(record.id);
        }
        let awaits_successor = is_succeeded && is_in_group(context, record);
        let departure = Departure { number, hosts, is_certain, hosts_stay, awaits_successor };
        departures.push((record.id, departure));
    }
    let leaving: Vec<_> = departures.iter().map(|(_, it)| &records[it.number]).collect();
    let departures = match departures.is_empty() {
        true => Departures::default(),
        false => Departures::new(deletion_order(context, records), departures),
    };
    let hosts = planned.iter().flat_map(|planned| &planned.relations.hosts);
    goals.extend(hosts.filter_map(|host| departures.clearance(host)));
    let ahead = &departures.before(&goals) | &with_successor;

    let mut later = Vec::new();
    for record in leaving.into_iter().filter(|record| context.wiped_by(record).is_none()) {
        let addresses = |id: &Value| address_of(context, &record.place, id);
        let kind = context.type_of(record).ok();
        let Some(run) = kind.and_then(|it| it.runs(Occasion::Delete(record), &addresses)) else {
            continue;
        };
        let first = if ahead.contains(&record.id) { "first, " } else { "" };
        match (removed.get(&record.id), successors.get(&record.address)) {
            (Some(at), _) => removals[*at].1.reasons.push(Reason::Runs(format!("{first}it {run}"))),
            (None, Some(at)) if first.is_empty() => later.push((*at, run)),
            (None, Some(at)) => {
                planned[*at].change.reasons.push(Reason::Runs(format!("first, the old one {run}")))
            }
            (None, None) => {}
        }
    }
    for planned in planned.iter_mut() {
        let run = runs.remove(&planned.node).map(|run| Reason::Runs(format!("it {run}")));
        planned.change.reasons.extend(run);
    }
    for (at, run) in later {
        planned[at].change.reasons.push(Reason::Runs(format!("then the old one {run}")));
    }
    departures
}

/// It stays after all if the rebuild turns out not to be needed.
fn is_only_wiped(change: &Change) -> bool {
    change.action == ChangeAction::Replace
        && change.reasons.iter().any(|reason| matches!(reason, Reason::Wiped { .. }))
}

fn is_in_group(context: &Context, record: &ResourceRecord) -> bool {
    let around: Vec<_> = context.ledger().lineage(record).skip(1).map(|it| it.id).collect();
    around.into_iter().any(|id| is_group(context, id))
}

fn address_of(context: &Context, place: &Place, id: &Value) -> Option<Address> {
    match id.first_unknown().filter(|_| id.is_unknown()) {
        Some(Unknown::IdOf(address)) => Some(address.clone()),
        _ => Some(context.ledger().known_in(place, id.as_str()?)?.address.clone()),
    }
}
