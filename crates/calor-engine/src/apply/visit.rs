//! Does one thing to every resource, along the recorded edges, and changes no template.

use std::sync::Arc;

use calor_model::{Address, Name, Span};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::applier::Applier;
use super::cleanup::{deletion_order, traverse};
use crate::context::Context;
use crate::edit::existing;
use crate::graph::{Vertex, begin};
use crate::lifecycle::{fail, repeating};
use crate::survey::GONE;
use crate::{
    Action, Engine, EngineError, Failure, Health, Job, Observation, Plan, RecordId, ResourceRecord,
    Role, StackKey,
};

/// What is done to each resource. A snapshot's copies are known by its id and their address.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Visit {
    Check,
    Suspend,
    Resume,
    /// Copy what the resource holds.
    Snapshot(Uuid),
    /// Put that copy back, if there is one.
    Restore(Uuid),
}

impl Visit {
    pub fn action(self) -> Action {
        match self {
            Self::Check => Action::Check,
            Self::Suspend => Action::Suspend,
            Self::Resume => Action::Resume,
            Self::Snapshot(_) => Action::Snapshot,
            Self::Restore(_) => Action::Restore,
        }
    }
}

impl Engine {
    /// A plan that visits the resources as they are recorded.
    pub async fn plan_visit(&self, key: &StackKey, visit: Visit) -> Result<Plan, EngineError> {
        let stack = existing(&*self.store, key).await?;
        let context = self.context(key, Some(&stack), &stack.project_id).await?;
        let ledger = std::mem::take(&mut *context.ledger());
        Ok(Plan {
            key: key.clone(),
            project_id: stack.project_id.clone(),
            serial: stack.serial,
            stack: Some(stack),
            source: None,
            changes: Vec::new(),
            warnings: Vec::new(),
            program: None,
            ledger,
            announced: Default::default(),
            waits: Default::default(),
            action: Some(visit.action()),
            visit: Some(visit),
        })
    }

    /// Deletes a snapshot's copies of these resources, each an address and an implementation.
    /// The resources themselves may be gone.
    pub async fn discard_snapshot(
        &self,
        key: &StackKey,
        snapshot: Uuid,
        resources: &[(Address, Name)],
    ) -> Result<(), EngineError> {
        let context = Arc::new(self.context(key, None, "").await?);
        for (address, implementation) in resources {
            let (address, type_name) = (address.clone(), implementation.clone());
            let record =
                ResourceRecord::new(RecordId(0), snapshot, Name::default(), address, type_name);
            let job = Job::stray(&context, &record, None);
            let kind = context.type_of(implementation).map_err(EngineError::Cloud)?;
            let discarded = repeating(&context, || kind.discard_snapshot(&job, snapshot)).await;
            discarded.map_err(EngineError::Cloud)?;
        }
        Ok(())
    }
}

/// Dependants are suspended first, and all else comes to them last. A check goes on past a failure.
pub(super) async fn visit_all(applier: &Applier<'_>, visit: Visit) {
    let context = applier.context;
    let is_visited =
        |record: &&Arc<ResourceRecord>| record.role != Role::Owned && !record.superseded;
    let records: Vec<_> = context.ledger().all().filter(is_visited).cloned().collect();
    let is_backwards = visit == Visit::Suspend;
    let graph = deletion_order(context, &records);
    let graph = if is_backwards { graph } else { graph.reversed() };
    let step = |vertex: Vertex| {
        let (record, is_first) =
            (records.get(vertex / 2), (vertex == begin(vertex / 2)) == is_backwards);
        async move {
            let Some(record) = record else { return true };
            let Err(failure) = pass_through(context, visit, record, is_first).await else {
                return true;
            };
            let failure = fail(context, record.id, failure);
            applier.failed(visit.action(), &record.address, &Span::default(), failure);
            visit == Visit::Check
        }
    };
    traverse(context, &graph, step).await;
}

async fn pass_through(
    context: &Arc<Context>,
    visit: Visit,
    record: &Arc<ResourceRecord>,
    is_first: bool,
) -> Result<(), Failure> {
    let action = visit.action();
    if record.status.action == Action::Delete {
        // Its status is what tells the next plan that it is half gone.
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
            act(context, visit, record).await?;
            context.set_status(record.id, action.complete(), "");
        }
        (_, false) => {}
    }
    Ok(())
}

async fn act(
    context: &Arc<Context>,
    visit: Visit,
    record: &Arc<ResourceRecord>,
) -> Result<(), Failure> {
    if !record.ready {
        return Err(Failure::new("its creation did not finish"));
    }
    let (kind, job) = (context.type_of(&record.implementation)?, Job::new(context, record.clone()));
    if visit != Visit::Check {
        return match record.external {
            true => Ok(()),
            false => repeating(context, || kind.visit(&job, visit)).await,
        };
    }
    match repeating(context, || kind.observe(&job)).await? {
        Observation::Gone => Err(Failure::new(GONE)),
        Observation::Present { health: Health::Broken(why), .. } => Err(Failure::new(why)),
        _ => {
            context.change(record.id, |record| record.broken = false);
            Ok(())
        }
    }
}
