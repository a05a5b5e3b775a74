//! Deletes what is no longer wanted, along the recorded edges and against their direction.

use std::collections::VecDeque;
use std::sync::Arc;

use calor_model::Span;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::applier::Applier;
use crate::context::Context;
use crate::graph::{Graph, Vertex, begin};
use crate::lifecycle::{begin_deleting, delete, deletion_order, finish_deleting, spare};
use calor_core::{Action, Failure, ResourceRecord, Role};

/// Deletes those of `records` that are not kept; the kept ones only pass order on. A failure holds
/// up what that resource depends on, and nothing else. Linear in records and edges.
pub(super) async fn clean_up(applier: &Applier<'_>, mut records: Vec<Arc<ResourceRecord>>) {
    let context = applier.context;
    records.retain(|record| record.role != Role::Owned);
    for spared in spare(context, &records) {
        context.change(spared.id, |record| record.left_over = true);
        if context.operation.is_rolling_back && spared.role != Role::Module {
            let why = match context.operation.has_made(&spared) {
                true => "as something that stays depends on it",
                false => "as this operation did not make it",
            };
            context.warn(&spared, &format!("stays, {why}"));
        }
    }
    if records.iter().all(|record| context.is_kept(record.id)) {
        return;
    }
    let graph = deletion_order(context, &records);
    let step = |vertex: Vertex| pass_through(applier, records.get(vertex / 2), vertex);
    traverse(context, &records, &graph, step).await;
}

/// Takes each vertex once `step` has said yes to all before it, as many at once as are ready.
pub(super) async fn traverse<F>(
    context: &Context,
    records: &[Arc<ResourceRecord>],
    graph: &Graph,
    step: impl Fn(Vertex) -> F,
) where
    F: Future<Output = bool> + Send,
{
    let mut waiting = graph.in_degrees();
    let mut ready: VecDeque<Vertex> =
        (0..waiting.len()).filter(|vertex| waiting[*vertex] == 0).collect();
    let mut tasks = FuturesUnordered::new();
    let mut after = vec![context.relay.last(); waiting.len()];
    let begun_at = |vertex: Vertex| records.get(vertex / 2).filter(|it| !context.is_kept(it.id));
    loop {
        let (vertex, is_done) =
            match ready.pop_front().filter(|_| !context.cancellation.is_halted()) {
                Some(vertex) => {
                    if let Some(record) = begun_at(vertex) {
                        context.relay.begin(&record.address, after[vertex].clone());
                    }
                    let mut task = step(vertex).map(move |is_done| (vertex, is_done)).boxed();
                    let Some(done) = task.as_mut().now_or_never() else {
                        tasks.push(task);
                        continue;
                    };
                    done
                }
                None => match tasks.next().await {
                    Some(done) => done,
                    None => return,
                },
            };
        let ended = match begun_at(vertex).filter(|record| record.role != Role::Module) {
            Some(record) => context.relay.end(&record.address),
            None => after[vertex].take(),
        };
        for &next in graph.successors(vertex).iter().filter(|_| is_done) {
            after[next].clone_from(&ended);
            waiting[next] -= 1;
            if waiting[next] == 0 {
                ready.push_back(next);
            }
        }
    }
}

/// Does what a vertex stands for. Those past the records' own are barriers.
async fn pass_through(
    applier: &Applier<'_>,
    record: Option<&Arc<ResourceRecord>>,
    vertex: Vertex,
) -> bool {
    let context = applier.context;
    let Some(record) = record.filter(|record| !context.is_kept(record.id)) else {
        return true;
    };
    let result: Result<(), Failure> = async {
        match (record.role, vertex == begin(vertex / 2)) {
            (Role::Module, true) => begin_deleting(context, record).await.map(drop),
            (Role::Module, false) => finish_deleting(context, record).await,
            (_, true) => Box::pin(delete(context, record.id)).await,
            (_, false) => Ok(()),
        }
    }
    .await;
    let failed =
        |failure| applier.failed(Action::Delete, &record.address, &Span::default(), failure);
    result.map_err(failed).is_ok()
}
