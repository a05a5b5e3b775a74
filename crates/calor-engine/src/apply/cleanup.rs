//! Deletes what is no longer wanted, along the recorded edges and against their direction.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use calor_model::Span;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

use super::applier::Applier;
use crate::context::Context;
use crate::graph::{Graph, Vertex, begin, end};
use crate::lifecycle::{begin_deleting, delete, finish_deleting, spare};
use crate::ordering::{self, Barrier};
use calor_core::{Action, Failure, RecordId, Relations, ResourceRecord, Role};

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
    traverse(context, &graph, |vertex| pass_through(applier, records.get(vertex / 2), vertex))
        .await;
}

/// Takes each vertex once `step` has said yes to all before it, as many at once as are ready.
pub(super) async fn traverse<F>(context: &Context, graph: &Graph, step: impl Fn(Vertex) -> F)
where
    F: Future<Output = bool> + Send,
{
    let mut waiting = graph.in_degrees();
    let mut ready: VecDeque<Vertex> =
        (0..waiting.len()).filter(|vertex| waiting[*vertex] == 0).collect();
    let mut tasks = FuturesUnordered::new();
    loop {
        let (vertex, is_done) =
            match ready.pop_front().filter(|_| !context.cancellation.is_halted()) {
                Some(vertex) => {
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
        for &next in graph.successors(vertex).iter().filter(|_| is_done) {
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

pub(super) fn deletion_order(context: &Context, records: &[Arc<ResourceRecord>]) -> Graph {
    let numbers: HashMap<RecordId, usize> =
        records.iter().enumerate().map(|(number, record)| (record.id, number)).collect();
    let mut edges = Vec::new();
    for (number, record) in records.iter().enumerate() {
        edges.push((begin(number), end(number)));
        if let Some(&parent) = record.parent.and_then(|parent| numbers.get(&parent)) {
            edges.extend([(begin(parent), begin(number)), (end(number), end(parent))]);
        }
    }
    // Where an update turned an edge round, the present direction wins.
    let present = records.iter().map(|record| &record.requires).enumerate();
    for (number, required) in
        present.chain(records.iter().map(|record| &record.required_before).enumerate())
    {
        edges.extend(
            required
                .iter()
                .filter_map(|id| numbers.get(id))
                .map(|other| (end(number), begin(*other))),
        );
    }
    let mut graph = Graph::acyclic(2 * records.len(), &edges);

    let to_delete = records
        .iter()
        .enumerate()
        .filter(|(_, record)| !context.is_kept(record.id) && !record.is_external());
    let relations: Vec<(usize, Relations)> = to_delete
        .filter_map(|(number, record)| {
            Some((number, context.type_of(record).ok()?.relations(&record.properties)))
        })
        .filter(|(_, relations)| !relations.provides.is_empty() || !relations.awaits.is_empty())
        .collect();
    let topics = ordering::topics(relations.iter().map(|(number, relations)| (*number, relations)));
    ordering::impose(
        &mut graph,
        topics
            .into_iter()
            .map(|topic| Barrier { before: topic.after, after: topic.before })
            .collect(),
    );
    graph
}
