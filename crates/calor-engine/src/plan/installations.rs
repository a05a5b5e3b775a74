//! Works out which installations leave their hosts, and tells of each script that will run.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use calor_model::{Address, Name, Unknown, Value};

use super::batches;
use super::closure::is_group;
use super::planner::{Findings, Planner};
use crate::context::Context;
use crate::decide::Decision;
use crate::departures::{Departure, Departures};
use crate::graph::end;
use crate::lifecycle::{carried, deletion_order, is_upheaval, starts_clean};
use crate::site::Leaf;
use calor_core::{
    Change, ChangeAction, Effect, Fate, Occasion, OperationKind, Place, PropertyChange, Reason,
    RecordId, ResourceRecord,
};

impl Planner<'_> {
    /// Marks the installations that stand on a leaf which is made anew, ahead of their turn.
    pub(super) fn note_carried(&self, leaf: &Leaf, decision: &Decision) {
        let (context, site) = (self.context, &leaf.site);
        if !is_upheaval(context, leaf, decision) {
            return;
        }
        let carried = carried(context, site);
        let installations = carried.iter().filter(|it| !context.hosts_of(it).is_empty());
        for record in installations {
            context.upheaval.lock().carried.entry(record.id).or_insert(site.address.clone());
            self.findings().carried.push((site.address.clone(), record.address.clone()));
        }
        if starts_clean(context, leaf) {
            let cleared = carried.iter().map(|it| &it.name).chain([&site.name]);
            context.upheaval.lock().unsettled.extend(cleared.cloned());
        }
    }

    /// Whether the decision only makes a record that no plan lists.
    pub(super) fn is_unlisted(&self, leaf: &Leaf, decision: &Decision) -> bool {
        let creation = Occasion::Create(&decision.resolved.properties);
        leaf.site.has(|it| it.is_unlisted)
            && decision.current.is_none()
            && leaf.kind.runs(creation, &|_| None).is_none()
    }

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
    let Findings { planned, runs, members, steps, .. } = findings;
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
        let is_carried = context.upheaval.lock().carried.contains_key(&record.id);
        let may_be_wiped = !is_carried && context.wiped_by(record).is_some();
        if is_succeeded && hosts_stay && !may_be_wiped {
            goals.push(end(number));
            with_successor.insert(record.id);
        }
        let bides_its_time = is_carried || (is_succeeded && is_in_group(context, record));
        let is_elsewhere = |new: &Vec<Value>| {
            let is_sure = |it: &Value| matches!(it.first_unknown(), None | Some(Unknown::IdOf(_)));
            hosts_stay && new.iter().all(|it| is_sure(it) && !hosts.contains(it))
        };
        let is_unwanted = !(record.superseded || context.operation.is_rolling_back)
            && successor.is_none_or(|it| is_elsewhere(&it.relations.hosts));
        let departure = Departure {
            number,
            hosts,
            is_certain,
            hosts_stay,
            bides_its_time,
            is_unwanted,
            is_carried,
            may_be_wiped,
        };
        departures.push((record.id, departure));
    }
    let leaving: Vec<_> = departures.iter().map(|(_, it)| &records[it.number]).collect();
    let departures = match departures.is_empty() {
        true => Departures::default(),
        false => {
            let graph = deletion_order(context, &batches::apart(records, members));
            // What something in the cloud was built on is needed until clean-up has deleted that.
            let is_built = |it: &ResourceRecord| {
                removed.contains_key(&it.id)
                    && !it.is_external()
                    && context.type_of(it).is_ok_and(|kind| !kind.is_local())
            };
            let built = (0..records.len()).filter(|it| is_built(&records[*it])).map(end);
            let needed = graph.descendants(&built.collect::<Vec<_>>());
            for (id, departure) in &mut departures {
                departure.bides_its_time |= departure.hosts == [Value::NULL]
                    && removed.contains_key(id)
                    && needed.contains(&end(departure.number));
            }
            Departures::new(graph, departures)
        }
    };
    let hosts = planned.iter().flat_map(|planned| &planned.relations.hosts);
    let unhosted = (context.operation.kind != OperationKind::Delete).then_some(Value::NULL);
    goals.extend(hosts.chain(&unhosted).filter_map(|host| departures.clearance(host)));
    let ahead = &departures.before(&goals) | &with_successor;

    let mut later = Vec::new();
    for record in leaving {
        let may_be_wiped = departures.of(record.id).is_some_and(|it| it.may_be_wiped);
        let wiper = context.wiped_by(record).filter(|_| may_be_wiped);
        let change_at = |address| successors.get(address).map(|at| &planned[*at].change);
        let is_spared = wiper.as_ref().is_some_and(|host| {
            change_at(host).is_some_and(is_surely_rebuilt)
                || change_at(&record.address).is_some_and(is_only_wiped)
        });
        let addresses = |id: &Value| address_of(context, &record.place, id);
        let kind = context.type_of(record).ok();
        let occasion = match departures.of(record.id).is_some_and(|it| it.is_unwanted) {
            true => Occasion::Delete(record),
            false => Occasion::Displace(record),
        };
        let run = kind.and_then(|it| it.runs(occasion, &addresses));
        let Some(mut run) = run.filter(|_| !is_spared) else { continue };
        if let Some(host) = &wiper {
            run += &format!(", unless `{host}` is rebuilt");
        }
        steps.0.push(record.clone());
        let first = if ahead.contains(&record.id) || wiper.is_some() { "first, " } else { "" };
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

/// The resources whose shared values the walk took to stay, though a departure may change them.
pub(super) fn unsettled_by(context: &Context, departures: &Departures) -> BTreeSet<Name> {
    let leaving = departures.records().filter_map(|id| context.record(id));
    let shares =
        |it: Arc<ResourceRecord>| Some(context.type_of(&it).ok()?.shares_when_deleted(&it));
    let touched = leaving.filter_map(shares).flatten().collect();
    &context.upheaval.lock().trusted & &touched
}

/// It stays after all if the rebuild turns out not to be needed.
fn is_only_wiped(change: &Change) -> bool {
    change.action == ChangeAction::Replace
        && change.reasons.iter().any(|reason| matches!(reason, Reason::Wiped { .. }))
}

/// A property that is only pending may turn out to be as it should.
fn is_surely_rebuilt(change: &Change) -> bool {
    let is_due = |it: &PropertyChange| it.effect == Effect::Rebuild && it.old != it.new;
    change.certain && change.properties.iter().any(is_due)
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
