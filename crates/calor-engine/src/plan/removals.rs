//! The other half of a plan: the records that the walk did not ask for, and the fate of each record.

use std::collections::{BTreeMap, HashMap};

use super::planner::{Findings, Planned, whereabouts};
use super::{Unconfirmed, installations};
use crate::context::{Context, Foresight};
use crate::error::EngineError;
use crate::lifecycle::spare;
use crate::moves::Moved;
use crate::snapshot::Snapshot;
use calor_core::{
    Change, ChangeAction, Fate, OperationKind, Origin, Reason, RecordId, Release, ResourceRecord,
    Role, StackRecord, Store,
};
use calor_model::{Diagnostic, Span};

/// What a plan shows, and the same in the terms that the operation is held to.
pub(super) struct Announcement {
    pub changes: Vec<Change>,
    pub fates: BTreeMap<RecordId, Fate>,
    pub foresight: Foresight,
    pub steps: super::cautions::Steps,
    /// The records that go with nothing in their place.
    removed: Vec<RecordId>,
}

pub(super) fn complete(context: &Context, mut findings: Findings) -> Announcement {
    let records: Vec<_> = context.ledger().all().cloned().collect();
    spare(context, &records);
    let touched = std::mem::take(&mut findings.touched);
    let mut foresight = Foresight { touched, ..Foresight::default() };
    let mut fates = fates_of_kept(context, &findings.planned);
    let mut removals = Vec::new();
    for record in &records {
        let lineage: Vec<_> = context.ledger().lineage(record).map(|it| (it.id, it.role)).collect();
        let owner = lineage.iter().find(|(_, role)| *role != Role::Owned);
        if owner.is_some_and(|(id, _)| context.is_kept(*id)) {
            continue;
        }
        let is_taken_in = (owner.and_then(|(id, _)| context.record(*id)))
            .is_some_and(|owner| findings.taken_in.contains(&owner.id));
        let is_retained = context.is_retained(record) || is_taken_in;
        foresight.touched.extend(lineage.iter().skip(1).map(|(id, _)| *id));
        note_claims(context, record, is_retained, &mut foresight);
        if record.role == Role::Owned {
            continue;
        }
        fates.insert(record.id, if is_retained { Fate::LetGo } else { Fate::Delete });
        if !findings.displaced.contains(&record.id) {
            let is_undecided =
                !record.superseded && lineage.iter().any(|(id, _)| findings.undecided.contains(id));
            removals.push((record.id, removal(context, record, is_undecided, is_retained)));
        }
    }
    foresight.departures =
        installations::plan(context, &records, &fates, &mut findings, &mut removals);
    let (removed, removals): (Vec<_>, Vec<_>) = removals.into_iter().unzip();
    let changes = findings.planned.into_iter().map(|it| with_takings(context, &foresight, it));
    Announcement {
        changes: changes.chain(removals.into_iter().rev()).collect(),
        fates,
        foresight,
        steps: findings.steps,
        removed,
    }
}

/// An update that can destroy nothing needs no consent, and is left out to keep the consent small.
fn fates_of_kept(context: &Context, planned: &[Planned]) -> BTreeMap<RecordId, Fate> {
    let ledger = context.ledger();
    let fate = |Planned { record, change, .. }: &Planned| {
        let id = (*record)?;
        let owns = ledger.children(Some(id)).next().is_some_and(|it| it.role == Role::Owned);
        match (change.rebuilds, owns) {
            (true, _) => Some((id, Fate::Rebuild)),
            (false, true) => Some((id, Fate::Update)),
            (false, false) => None,
        }
    };
    planned.iter().filter_map(fate).collect()
}

impl Announcement {
    pub(super) fn tell_moves(&mut self, context: &Context, moves: &[Moved]) {
        let moved = moves.iter().filter_map(|Moved { record, from }| {
            Some((
                context.record(*record).filter(|it| !it.superseded)?,
                Reason::Moved { from: from.clone() },
            ))
        });
        self.amend(moved.collect(), |change, reason| change.reasons.push(reason));
    }

    /// A restore rebuilds what has a copy, and a delete takes the snapshots along.
    pub(super) async fn tell_snapshots(
        &mut self,
        context: &Context,
        store: &dyn Store,
        stack: &StackRecord,
    ) -> Result<Option<Diagnostic>, EngineError> {
        match context.operation.kind {
            OperationKind::Restore(id) if !context.operation.is_rolling_back => {
                let snapshot = Snapshot::complete(store, stack, id).await?;
                let mut restored = snapshot.originals(context.ledger().all());
                restored.retain(|record| context.is_kept(record.id));
                self.fates.extend(restored.iter().map(|record| (record.id, Fate::Rebuild)));
                self.require_no_later_import(context, &snapshot)?;
                let reasons = restored.into_iter().map(|record| (record, Reason::Restored));
                self.amend(reasons.collect(), |change, reason| {
                    change.reasons.push(reason);
                    (change.rebuilds, change.loses_data) = (true, true)
                });
                Ok(None)
            }
            OperationKind::Delete | OperationKind::Abandon => {
                let text = match Snapshot::all(store, stack.id).await?.len() {
                    0 => return Ok(None),
                    1 => "the stack's snapshot is deleted too, with its images and backups"
                        .to_owned(),
                    count => format!(
                        "the stack's {count} snapshots are deleted too, with their images and backups"
                    ),
                };
                Ok(Some(Diagnostic::warning(&Span::default(), text)))
            }
            _ => Ok(None),
        }
    }

    /// The snapshot has no copy of what was imported after it, so nothing could bring that back.
    fn require_no_later_import(
        &self,
        context: &Context,
        snapshot: &Snapshot,
    ) -> Result<(), EngineError> {
        let harmed = self.fates.iter().filter(|(_, it)| matches!(it, Fate::Rebuild | Fate::Delete));
        let later = harmed.filter_map(|(id, _)| context.record(*id)).find(|record| {
            matches!(record.origin, Origin::Imported(_)) && record.created_at > snapshot.created_at
        });
        let Some(record) = later else { return Ok(()) };
        let message = format!(
            "`{}` was imported after the snapshot, and the restore would destroy it: forget or delete it first",
            record.address
        );
        Err(EngineError::refused(message, None))
    }

    /// The first resource that would be deleted only because it was moved or imported since the
    /// template was stored.
    pub(super) fn unconfirmed(&self, context: &Context) -> Option<Unconfirmed> {
        self.removed.iter().filter_map(|id| context.record(*id)).find_map(|record| {
            let address = record.address.clone();
            let is_agreed = context.operation.fate_of(&record).is_some();
            match (record.pending_move(), record.origin) {
                _ if is_agreed || record.superseded => None,
                (Some(moved), _) => Some(Unconfirmed::Move { address, from: moved.from.clone() }),
                (None, Origin::Imported(serial)) if serial > context.good_serial => {
                    Some(Unconfirmed::Import(address))
                }
                (None, _) => None,
            }
        })
    }

    /// Adds something to each record's change. One that has no change gets an update.
    pub(super) fn amend<T>(
        &mut self,
        additions: Vec<(std::sync::Arc<ResourceRecord>, T)>,
        amend: impl Fn(&mut Change, T),
    ) {
        if additions.is_empty() {
            return;
        }
        let changes = self.changes.iter().enumerate().rev();
        let positions: HashMap<_, _> = changes.map(|(at, it)| (it.address.clone(), at)).collect();
        let mut added = Vec::new();
        for (record, addition) in additions {
            let change = match positions.get(&record.address) {
                Some(position) if self.changes[*position].action != ChangeAction::Delete => {
                    &mut self.changes[*position]
                }
                _ => {
                    let (address, type_name) = (record.address.clone(), record.type_name.clone());
                    let change = Change::new(address, type_name, ChangeAction::Update, Vec::new());
                    added.push_mut(Change { is_module: record.role == Role::Module, ..change })
                }
            };
            amend(change, addition);
        }
        self.changes.splice(..0, added);
    }
}

fn note_claims(
    context: &Context,
    record: &ResourceRecord,
    is_retained: bool,
    foresight: &mut Foresight,
) {
    let Some(kind) =
        context.type_of(record).ok().filter(|_| !record.is_external() && !record.is_absent())
    else {
        return;
    };
    let held = std::iter::once(&record.properties).chain(&record.attempted);
    for claim in held.flat_map(|properties| kind.relations(properties).claims) {
        if !(is_retained && matches!(claim.release, Release::Delete)) {
            foresight.claims.entry(claim.key.clone()).or_default().push((record.id, claim));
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
    let fate = match is_retained {
        true => Some(Reason::Retained),
        false => context.is_snapshotted(record).then_some(Reason::Snapshotted),
    };
    let reasons = [Some(why), whereabouts(&record.place), fate];
    let reasons = reasons.into_iter().flatten().collect();
    Change {
        certain: !is_undecided,
        loses_data: !is_retained && context.deletion_loses_data(record),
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
    foresight: &Foresight,
    Planned { record, mut change, relations, place, .. }: Planned,
) -> Change {
    for claim in relations.claims {
        let holders = foresight
            .claims
            .get(&claim.key)
            .into_iter()
            .flatten()
            .filter(|(id, _)| Some(*id) != record);
        if let Some((holder, held)) = holders
            .filter_map(|(id, held)| Some((context.record(*id)?, held)))
            .filter(|(holder, _)| claim.spans(&holder.place, &place))
            .min_by_key(|(holder, _)| holder.role == Role::Owned)
        {
            change.reasons.extend(taking(context, claim.description, &holder, &held.release));
        }
    }
    change
}

fn taking(
    context: &Context,
    what: String,
    holder: &ResourceRecord,
    release: &Release,
) -> Vec<Reason> {
    let from = holder.address.clone();
    if matches!(release, Release::Delete) {
        return vec![Reason::Evicts { what, from }];
    }
    let may_be_deleted = (holder.is_unhealthy() || !holder.is_ready())
        && !context.is_retained(holder)
        && context.type_of(holder).is_ok_and(|kind| kind.releases_by_deletion_in_error());
    let warning = may_be_deleted.then(|| {
        Reason::Note(format!("if the old `{from}` is in error, that deletes it, for good"))
    });
    [Reason::Takes { what, from }].into_iter().chain(warning).collect()
}
