//! Takes the members of a series through an update in batches, so that some are always at work.

use std::collections::{BTreeMap, HashMap};
use std::num::NonZeroUsize;
use std::sync::Arc;

use calor_model::{Address, Name};

use super::planner::{Findings, Planner};
use crate::decide::generations;
use crate::ordering::Barrier;
use crate::site::Site;
use calor_core::{Reason, RecordId, ResourceRecord};

/// Unless the user says otherwise, a batch is this fraction of the series, rounded up.
const FRACTION: usize = 4;

impl Planner<'_> {
    pub(super) fn note_member(&self, site: &Site) {
        if let Some(member) = site.upkeep.as_ref().and_then(|it| it.member.clone()) {
            // Until the stack has been whole, nothing of it is at work.
            let is_old =
                self.context.good_serial > 0 && !generations(self.context, site).is_empty();
            let mut findings = self.findings();
            findings.old_members.extend(is_old.then(|| member.clone()));
            findings.members.insert(site.address.clone(), member);
        }
    }
}

/// The barriers between the batches, of which the changes are told. A new member is in no batch.
pub(super) fn schedule(findings: &mut Findings, size: Option<NonZeroUsize>) -> Vec<Barrier> {
    let Findings { planned, members, old_members, .. } = findings;
    let mut all: BTreeMap<&Name, BTreeMap<usize, Vec<usize>>> = BTreeMap::new();
    for (series, member) in members.values() {
        all.entry(series).or_default().entry(*member).or_default();
    }
    for (at, planned) in planned.iter().enumerate() {
        if let Some((series, member)) = members.get(&planned.change.address) {
            all.entry(series).or_default().entry(*member).or_default().push(at);
        }
    }
    let mut barriers = Vec::new();
    for (name, series) in all {
        let size = size.map_or(series.len().div_ceil(FRACTION), NonZeroUsize::get);
        let is_rolling = |(member, changes): &(usize, Vec<usize>)| {
            old_members.contains(&(name.clone(), *member))
                && changes.iter().any(|at| !planned[*at].change.is_only_recorded())
        };
        let rolling: Vec<_> = series.into_iter().filter(is_rolling).map(|it| it.1).collect();
        let batches: Vec<_> = rolling.chunks(size).collect();
        for (number, batch) in batches.iter().enumerate().filter(|_| batches.len() > 1) {
            let note = format!("in batch {} of {} of `{name}`", number + 1, batches.len());
            for first in batch.iter().filter_map(|member| member.first()) {
                planned[*first].change.reasons.push(Reason::Note(note.clone()));
            }
        }
        let nodes =
            |batch: &[Vec<usize>]| batch.iter().flatten().map(|at| planned[*at].node).collect();
        barriers.extend(
            batches
                .array_windows()
                .map(|[one, next]| Barrier { before: nodes(one), after: nodes(next) }),
        );
    }
    barriers
}

/// The records without the edges between members of one series. Those only give turns, and would
/// have a later batch uninstalled along with an earlier one.
pub(super) fn apart(
    records: &[Arc<ResourceRecord>],
    members: &HashMap<Address, (Name, usize)>,
) -> Vec<Arc<ResourceRecord>> {
    let by_id: HashMap<RecordId, _> =
        records.iter().filter_map(|it| Some((it.id, members.get(&it.address)?))).collect();
    let parted = |record: &Arc<ResourceRecord>| {
        let mut record = record.clone();
        if let Some((series, member)) = by_id.get(&record.id) {
            let stays =
                |id: &RecordId| by_id.get(id).is_none_or(|it| it.0 != *series || it.1 == *member);
            let record = Arc::make_mut(&mut record);
            record.requires.retain(stays);
            record.required_before.retain(stays);
        }
        record
    };
    records.iter().map(parted).collect()
}
