//! Does one thing to every resource, along the recorded edges, and changes no template.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::join_all;
use uuid::Uuid;

use super::applier::Applier;
use super::cleanup::traverse;
use crate::context::Context;
use crate::engine::Engine;
use crate::error::EngineError;
use crate::graph::{Vertex, begin};
use crate::lifecycle::{LAST_LOOKS, deletion_order, fail, repeating, require_permit};
use crate::refresh::GONE;
use crate::snapshot::Snapshot;
use calor_core::{
    Action, Failure, Harm, Health, Job, Observation, Origin, RecordId, ResourceRecord, Role,
    StackAction, StackKey, Transition,
};
use calor_model::{Address, Name, Span};

pub(super) enum Step {
    Act(StackAction),
    /// A snapshot, and the records that it has copies for.
    Restore(Uuid, HashSet<RecordId>),
}

impl Step {
    fn action(&self) -> Action {
        match self {
            Self::Act(action) => action.action(),
            Self::Restore(..) => Action::Restore,
        }
    }
}

impl Engine {
    /// Deletes a snapshot's copies, and then its record. Hold the stack's lease.
    pub async fn discard_snapshot(
        &self,
        key: &StackKey,
        snapshot: &Snapshot,
    ) -> Result<(), EngineError> {
        let stack = self.store.stack(key).await?;
        let records = match &stack {
            Some(stack) => self.store.salvaged_resources(stack.id).await?,
            None => Vec::new(),
        };
        let context = Arc::new(self.context_with(key, stack.as_ref(), "", records));
        discard_copies(&context, snapshot).await.map_err(EngineError::Cloud)?;
        Ok(snapshot.forget(&*self.store).await?)
    }
}

/// The resources themselves may be gone.
pub(super) async fn discard_copies(
    context: &Arc<Context>,
    snapshot: &Snapshot,
) -> Result<(), Failure> {
    let discard = async |(address, implementation): &(Address, Name)| {
        let (id, name, origin) = (RecordId(0), Name::default(), Origin::Made(0));
        let mut record = ResourceRecord::new(
            id,
            snapshot.id,
            name,
            address.clone(),
            implementation.clone(),
            origin,
        );
        // A record that is there knows today's way to the place.
        let place = snapshot.place_of(address);
        let known = context.ledger().all().find(|it| it.place.is(&place)).cloned();
        record.place = known.map_or(place, |known| known.place.clone());
        let kind = context.type_of(&record)?;
        let job = Job::detached(context.clone(), &record, None);
        // Copies are found in a list, and nothing will know their names afterwards.
        for _ in 0..LAST_LOOKS {
            repeating(context, || kind.discard_snapshot(&job, snapshot.id)).await?;
        }
        Ok(())
    };
    let mut discarding = Vec::new();
    for copied in &snapshot.copied {
        discarding.push(discard(copied));
    }
    join_all(discarding).await.into_iter().collect()
}

/// Dependants are suspended first, and all else comes to them last. A check goes on past a failure.
pub(super) async fn visit_all(applier: &Applier<'_>, step: &Step) {
    let context = applier.context;
    let is_visited =
        |record: &&Arc<ResourceRecord>| record.role != Role::Owned && !record.superseded;
    let records: Vec<_> = context.ledger().all().filter(is_visited).cloned().collect();
    let is_backwards = step.action() == Action::Suspend;
    let graph = deletion_order(context, &records);
    let graph = if is_backwards { graph } else { graph.reversed() };
    let visit = |vertex: Vertex| {
        let (record, is_first) =
            (records.get(vertex / 2), (vertex == begin(vertex / 2)) == is_backwards);
        async move {
            let Some(record) = record else { return true };
            let Err(failure) = pass_through(context, step, record, is_first).await else {
                return true;
            };
            let failure = fail(context, record.id, failure);
            applier.failed(step.action(), &record.address, &Span::default(), failure);
            step.action() == Action::Check
        }
    };
    traverse(context, &records, &graph, visit).await;
}

async fn pass_through(
    context: &Arc<Context>,
    step: &Step,
    record: &Arc<ResourceRecord>,
    is_first: bool,
) -> Result<(), Failure> {
    let action = step.action();
    if record.status.action == Action::Delete {
        // Its status tells the next plan whether its deletion was refused or only interrupted.
        return Ok(());
    }
    match (record.role, is_first) {
        (Role::Module, true) => context.set_status(record.id, action.in_progress(), ""),
        (Role::Module, false) => {
            let is_whole =
                context.ledger().children(Some(record.id)).all(|inner| inner.status.is_complete());
            let status = if is_whole { action.complete() } else { action.failed() };
            context.set_status(
                record.id,
                status,
                if is_whole { "" } else { "a part of it failed" },
            );
        }
        (_, true) => {
            context.set_status(record.id, action.in_progress(), "");
            act(context, step, record).await?;
            context.set_status(record.id, action.complete(), "");
        }
        (_, false) => {}
    }
    Ok(())
}

async fn act(
    context: &Arc<Context>,
    step: &Step,
    record: &Arc<ResourceRecord>,
) -> Result<(), Failure> {
    if !record.is_ready() {
        return Err(Failure::new("its creation did not finish"));
    }
    let (kind, job) = (context.type_of(record)?, Job::new(context.clone(), record.clone()));
    match step {
        Step::Act(StackAction::Check) => {}
        Step::Act(_) if record.is_external() => return Ok(()),
        Step::Act(action) => return repeating(context, || kind.act(&job, *action)).await,
        Step::Restore(_, originals) if !originals.contains(&record.id) => return Ok(()),
        Step::Restore(snapshot, _) => {
            let permit = require_permit(context, record, Harm::Rebuild, "restored")?;
            return repeating(context, || kind.restore(&job, *snapshot, &permit)).await;
        }
    }
    match repeating(context, || kind.observe(&job)).await? {
        Observation::Gone => Err(Failure::new(GONE)),
        Observation::Present { health: Health::Unhealthy(why), .. } => Err(Failure::new(why)),
        _ => context.advance(record.id, Transition::MarkHealthy),
    }
}
