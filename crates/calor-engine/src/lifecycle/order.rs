//! The order of deletion: along the recorded edges, and against their direction.

use std::collections::HashMap;
use std::sync::Arc;

use crate::context::Context;
use crate::graph::{Graph, begin, end};
use crate::ordering::{self, Barrier};
use calor_core::{RecordId, Relations, ResourceRecord};

pub(crate) fn deletion_order(context: &Context, records: &[Arc<ResourceRecord>]) -> Graph {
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
