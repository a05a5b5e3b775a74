//! Lets go of resources: they stay in the cloud without their markers, and their records go.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;

use super::Edit;
use crate::context::Context;
use crate::engine::{Engine, existing};
use crate::error::EngineError;
use crate::ledger::Ledger;
use crate::lifecycle::{look, tombstones};
use crate::snapshot::Snapshot;
use calor_core::{
    Batch, EventKind, Evidence, Failure, Job, Lease, Marker, RecordId, ResourceRecord, Role,
    StackKey, StackRecord, Transition,
};
use calor_model::{Address, Diagnostic, Span};

/// Forgetting is the way out of a cloud that does not answer, too.
const UNMARKING_LIMIT: Duration = Duration::from_secs(20);

pub struct Forgotten {
    pub records: Vec<Arc<ResourceRecord>>,
    /// Markers that stay, and creates that are in doubt.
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
        let mut edit = Edit::begin(&*self.store, key).await?;
        let generations = edit.existing_at(address)?;
        edit.drop_imports(address);
        bridge_edges(&mut edit.ledger, &generations);
        let records = edit.ledger.with_descendants(generations);
        for record in &records {
            edit.note(
                record.id,
                EventKind::Forgotten,
                "forgotten, and left in the cloud".to_owned(),
            );
            edit.ledger.remove(record.id);
        }
        let forgotten = self.unmark(&edit.stack, records).await?;
        edit.commit(lease).await?;
        Ok(forgotten)
    }

    /// Forgets a whole stack, its history included.
    pub async fn forget_stack(
        &self,
        lease: &dyn Lease,
        key: &StackKey,
    ) -> Result<Forgotten, EngineError> {
        let stack = existing(&*self.store, key).await?;
        let records = self.store.resources(stack.id).await?.into_iter().map(Arc::new).collect();
        let mut forgotten = self.unmark(&stack, records).await?;
        let doubted = tombstones(&*self.store, stack.id).await?;
        forgotten.warnings.extend(doubted.iter().map(|record| warning(in_doubt(key, record))));
        for snapshot in Snapshot::all(&*self.store, stack.id).await.unwrap_or_default() {
            let text = format!(
                "the images and backups named `snapshot-{}-…` stay in the cloud",
                snapshot.id
            );
            forgotten.warnings.push(warning(text));
        }
        lease.commit(Batch { remove_stack: true, ..Batch::new(stack.id) }).await?;
        Ok(forgotten)
    }

    /// It comes before the commit, so that a crash leaves a record with no marker and not the reverse.
    async fn unmark(
        &self,
        stack: &StackRecord,
        records: Vec<Arc<ResourceRecord>>,
    ) -> Result<Forgotten, EngineError> {
        let context = Arc::new(self.context(&stack.key, Some(stack), &stack.project_id).await?);
        let unmark = async |record: &ResourceRecord| {
            let done = tokio::time::timeout(UNMARKING_LIMIT, unmark_one(&context, record)).await;
            done.unwrap_or_else(|_| Err(Failure::new("the cloud did not answer in time")))
        };
        let mut unmarking = Vec::new();
        for record in &records {
            unmarking.push(unmark(record));
        }
        let (mut warnings, mut marked) = (Vec::new(), Vec::new());
        for (record, result) in records.iter().zip(join_all(unmarking).await) {
            if let Err(failure) = result {
                marked.push((&record.address, context.scrub(record, &failure.message)));
            }
            if context.record(record.id).is_some_and(|now| now.unanswered.is_some()) {
                warnings.push(warning(in_doubt(&stack.key, record)));
            }
        }
        if let [(address, cause), rest @ ..] = &marked[..] {
            let more =
                if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) };
            warnings.push(warning(format!(
                "the marker could not be taken off `{address}`{more}: {cause}"
            )));
        }
        let records = records.iter().filter_map(|record| context.record(record.id)).collect();
        Ok(Forgotten { records, warnings })
    }
}

/// A create that was in doubt is looked for first, so that its id can be told.
async fn unmark_one(context: &Arc<Context>, record: &ResourceRecord) -> Result<(), Failure> {
    if record.role == Role::Module || record.is_external() || record.is_absent() {
        return Ok(());
    }
    if record.is_requested() {
        let mut found = look(context, record).await?.into_iter();
        let Some(found) = found.find(|it| it.evidence != Evidence::Likeness) else { return Ok(()) };
        context.change(record.id, |record| record.physical_id = Some(found.physical_id));
        context.advance(record.id, Transition::Identify)?;
    }
    let kind = context.type_of(&record.implementation)?;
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
