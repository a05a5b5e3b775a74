//! Lets go of resources: they stay in the cloud without their markers, and their records go.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use uuid::Uuid;

use super::{Edit, require_unprotected};
use crate::context::Context;
use crate::engine::{Engine, existing};
use crate::error::EngineError;
use crate::ledger::Ledger;
use crate::lifecycle::{look, readable_tombstones};
use crate::snapshot::Snapshot;
use calor_core::guest::Owner;
use calor_core::{
    Batch, DamagedRow, DeletionPolicy, EventKind, Evidence, Failure, Job, Lease, Marker, Part,
    RecordId, ResourceRecord, Role, StackKey, StackRecord, Transition,
};
use calor_model::{Address, Diagnostic, Span};

/// Forgetting is the way out of a cloud that does not answer, too.
const UNMARKING_LIMIT: Duration = Duration::from_secs(20);

pub struct Forgotten {
    pub records: Vec<Arc<ResourceRecord>>,
    /// Those whose markers could not be taken off, each with the cause.
    pub still_marked: Vec<(Address, String)>,
    /// Creates that are in doubt, and whatever else may stay in the cloud unlisted.
    pub warnings: Vec<Diagnostic>,
}

impl Engine {
    /// Forgets the resource and all inside it.
    pub async fn forget(
        &self,
        lease: &dyn Lease,
        key: &StackKey,
        address: &Address,
    ) -> Result<Forgotten, EngineError> {
        let edit = Edit::begin_salvaging(&*self.store, key).await?;
        let generations = edit.existing_at(address)?;
        let inside = edit.ledger.all().filter(|record| address.contains(&record.address));
        require_unprotected(edit.stack.directives.as_deref(), inside.map(Arc::as_ref))?;
        self.let_go(lease, edit, vec![generations]).await
    }

    /// Drops each damaged row that stands in an operation's way. What is sound inside a damaged
    /// nested stack or group stays recorded.
    pub async fn forget_damaged(
        &self,
        lease: &dyn Lease,
        key: &StackKey,
    ) -> Result<Forgotten, EngineError> {
        let mut edit = Edit::begin_salvaging(&*self.store, key).await?;
        let (stack, mut warnings) = (edit.stack.id, Vec::new());
        let rows = self.store.damaged_rows(stack).await?;
        let damaged = edit.ledger.all().filter(|record| record.damaged).cloned();
        let (modules, resources): (Vec<_>, _) = damaged.partition(|it| it.role == Role::Module);
        warnings.extend(modules.iter().map(|module| renew_module(&mut edit, module)));
        let each = resources.into_iter().map(|record| vec![record]).collect();
        let mut forgotten = self.let_go(lease, edit, each).await?;
        for DamagedRow { part, .. } in &rows {
            match part {
                Part::Document { kind, id } => self.store.documents().remove(kind, id).await?,
                Part::Endpoint(record) => {
                    self.store.signal_store().put(Owner { stack, record: *record }, None).await?;
                }
                _ => continue,
            }
            warnings.push(dropped(part));
        }
        forgotten.warnings.extend(warnings);
        Ok(forgotten)
    }

    /// Forgets a whole stack, its history included.
    pub async fn forget_stack(
        &self,
        lease: &dyn Lease,
        key: &StackKey,
    ) -> Result<Forgotten, EngineError> {
        let stack = existing(&*self.store, key).await?;
        let records = self.store.salvaged_resources(stack.id).await?;
        require_unprotected(stack.directives.as_deref(), records.iter())?;
        let mut forgotten = self.unmark(&stack, records, |_| true).await?;
        let doubted = readable_tombstones(&*self.store, stack.id).await?;
        forgotten.warnings.extend(doubted.iter().map(|record| warning(in_doubt(key, record))));
        let rows = self.store.damaged_rows(stack.id).await?.into_iter();
        let documents = rows.filter(|row| matches!(row.part, Part::Document { .. }));
        forgotten.warnings.extend(documents.map(|row| dropped(&row.part)));
        for snapshot in Snapshot::readable(&*self.store, stack.id).await? {
            let text = format!(
                "the images and backups named `snapshot-{}-…` stay in the cloud",
                snapshot.id
            );
            forgotten.warnings.push(warning(text));
        }
        lease.commit(Batch { remove_stack: true, ..Batch::new(stack.id) }).await?;
        Ok(forgotten)
    }

    /// Forgets each of `resources`, which is the generations of one, with all inside it.
    async fn let_go(
        &self,
        lease: &dyn Lease,
        mut edit: Edit,
        resources: Vec<Vec<Arc<ResourceRecord>>>,
    ) -> Result<Forgotten, EngineError> {
        let before = edit.ledger.all().map(|record| (**record).clone()).collect();
        for generations in resources {
            if let Some(record) = generations.first() {
                edit.drop_imports(&record.address);
            }
            bridge_edges(&mut edit.ledger, &generations);
            for record in edit.ledger.with_descendants(generations) {
                let reason = "forgotten, and left in the cloud".to_owned();
                edit.note(record.id, EventKind::Forgotten, reason);
                edit.ledger.remove(record.id);
            }
        }
        let forgotten =
            self.unmark(&edit.stack, before, |id| edit.ledger.get(id).is_none()).await?;
        edit.commit(lease).await?;
        Ok(forgotten)
    }

    /// It comes before the commit, so that a crash leaves a record with no marker and not the reverse.
    async fn unmark(
        &self,
        stack: &StackRecord,
        all: Vec<ResourceRecord>,
        is_forgotten: impl Fn(RecordId) -> bool,
    ) -> Result<Forgotten, EngineError> {
        let context = Arc::new(self.context_with(&stack.key, Some(stack), &stack.project_id, all));
        let records: Vec<_> =
            context.ledger().all().filter(|it| is_forgotten(it.id)).cloned().collect();
        let unmark = async |record: &ResourceRecord| {
            let done = tokio::time::timeout(UNMARKING_LIMIT, unmark_one(&context, record)).await;
            done.unwrap_or_else(|_| Err(Failure::new("the cloud did not answer in time")))
        };
        let mut unmarking = Vec::new();
        for record in &records {
            unmarking.push(unmark(record));
        }
        let (mut warnings, mut still_marked) = (Vec::new(), Vec::new());
        for (record, result) in records.iter().zip(join_all(unmarking).await) {
            if let Err(failure) = result {
                still_marked
                    .push((record.address.clone(), context.scrub(record, &failure.message)));
            }
            if record.damaged && record.role != Role::Module {
                warnings.push(unknown_fate(&stack.key, record));
            }
            if context.record(record.id).is_some_and(|now| now.unanswered.is_some()) {
                warnings.push(warning(in_doubt(&stack.key, record)));
            }
        }
        let records = records.iter().filter_map(|record| context.record(record.id)).collect();
        Ok(Forgotten { records, still_marked, warnings })
    }
}

/// A create that was in doubt is looked for first, so that its id can be told.
async fn unmark_one(context: &Arc<Context>, record: &ResourceRecord) -> Result<(), Failure> {
    if record.damaged || record.role == Role::Module || record.is_external() || record.is_absent() {
        return Ok(());
    }
    if record.is_requested() {
        let mut found = look(context, record).await?.into_iter();
        let Some(found) = found.find(|it| it.evidence != Evidence::Likeness) else { return Ok(()) };
        context.change(record.id, |record| record.physical_id = Some(found.physical_id));
        context.advance(record.id, Transition::Identify)?;
    }
    let kind = context.type_of(record)?;
    let job = Job::new(context.clone(), context.present(record.id)?);
    kind.disown(&job).await
}

/// What depended on these records must still be deleted before what they depended on.
fn bridge_edges(ledger: &mut Ledger, generations: &[Arc<ResourceRecord>]) {
    let ids: BTreeSet<_> = generations.iter().map(|record| record.id).collect();
    let inherited: Vec<_> = generations.iter().flat_map(|record| record.requires.clone()).collect();
    let bridge = |edges: &mut Vec<RecordId>| {
        if edges.iter().any(|id| ids.contains(id)) {
            let all: BTreeSet<_> = edges.iter().chain(&inherited).copied().collect();
            *edges = all.difference(&ids).copied().collect();
        }
    };
    let needs_them = |record: &&Arc<ResourceRecord>| {
        record.requires.iter().chain(&record.required_before).any(|id| ids.contains(id))
    };
    let parent = generations.first().and_then(|record| record.parent);
    let dependants: Vec<_> = ledger.children(parent).filter(needs_them).map(|it| it.id).collect();
    for id in dependants {
        ledger.change(id, |record| {
            bridge(&mut record.requires);
            bridge(&mut record.required_before);
        });
    }
}

/// Puts a placeholder where a module's record was damaged. Its deletion policy is lost with it, and
/// so all inside is retained until a template tells.
fn renew_module(edit: &mut Edit, module: &ResourceRecord) -> Diagnostic {
    let ResourceRecord { id, parent, name, address, .. } = module;
    let uuid = module.physical_id.as_deref().and_then(|id| id.parse().ok());
    edit.ledger.add_placeholder(
        (*id, uuid.unwrap_or_else(Uuid::new_v4)),
        *parent,
        name.clone(),
        address,
    );
    edit.ledger.change(*id, |record| {
        (record.deletion_policy, record.superseded) = (DeletionPolicy::Retain, module.superseded);
    });
    edit.note(*id, EventKind::Note, "its damaged record was dropped".to_owned());
    warning(format!(
        "the damaged record of `{address}` was dropped, and all inside it stays in the stack. \
         Update the stack before you delete it, or those resources are retained"
    ))
}

fn unknown_fate(key: &StackKey, record: &ResourceRecord) -> Diagnostic {
    let (address, tag) = (&record.address, Marker::tag_of(&key.name));
    warning(format!(
        "the record of `{address}` was damaged, so any marker that it has stays. It begins with `{tag}`"
    ))
}

fn dropped(part: &Part) -> Diagnostic {
    warning(format!("{part} was damaged: whatever it told of stays in the cloud"))
}

fn in_doubt(key: &StackKey, record: &ResourceRecord) -> String {
    let (address, marker) = (&record.address, Marker::new(&key.name, record));
    format!(
        "a request to create `{address}` was never answered. Whatever it has made, or still makes, \
         bears the marker `{marker}`"
    )
}

fn warning(text: String) -> Diagnostic {
    Diagnostic::warning(&Span::default(), text)
}
