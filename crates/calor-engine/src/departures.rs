//! The installations that an operation takes off their hosts, and the order in which they go.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use calor_model::Value;
use parking_lot::Mutex;
use tokio::sync::SetOnce;

use crate::graph::{Graph, Vertex, begin, end};
use calor_core::RecordId;

#[derive(Default)]
pub(crate) struct Departures {
    /// The order of deletion of all records, and a vertex for each host that its leavers lead to.
    graph: Graph,
    by_record: HashMap<RecordId, Departure>,
    /// By the vertex that stands for its deletion.
    certain: HashMap<Vertex, RecordId>,
    hosts: HashMap<String, Vertex>,
    /// By host, those that are sure to go if its rebuild does not wipe them first.
    unless_wiped: HashMap<String, Vec<RecordId>>,
    /// Those that someone has set out to pass, and whether that worked.
    passages: Mutex<HashMap<Vertex, Arc<SetOnce<bool>>>>,
}

pub(crate) struct Departure {
    /// Its record's, in the graph.
    pub number: usize,
    pub hosts: Vec<Value>,
    /// If false, only the walk can tell whether it goes.
    pub is_certain: bool,
    /// The plan is sure that its hosts stay.
    pub hosts_stay: bool,
    /// Other work on its hosts does not wait for it: it goes with a batch, with what carries it, or
    /// after something in the cloud.
    pub bides_its_time: bool,
    /// Nothing takes its place on its hosts, and no rollback takes it back.
    pub is_unwanted: bool,
    /// It is redone along with what it stands on.
    pub is_carried: bool,
    /// A host of its is to be rebuilt. Only what comes after that can tell whether it is still there.
    pub may_be_wiped: bool,
}

impl Departures {
    pub(crate) fn new(mut graph: Graph, departures: Vec<(RecordId, Departure)>) -> Self {
        let (mut hosts, mut certain) = (HashMap::new(), HashMap::new());
        let mut unless_wiped = HashMap::<_, Vec<_>>::new();
        for (id, departure) in departures.iter().rev().filter(|(_, it)| it.is_certain) {
            if departure.may_be_wiped {
                let keys = departure.hosts.iter().filter_map(host_key);
                keys.for_each(|key| unless_wiped.entry(key.to_owned()).or_default().push(*id));
                continue;
            }
            certain.insert(begin(departure.number), *id);
            for host in departure.hosts.iter().filter(|_| !departure.bides_its_time) {
                let Some(key) = host_key(host) else { continue };
                let vertex = *hosts.entry(key.to_owned()).or_insert_with(|| graph.add_vertex());
                graph.add_edge(end(departure.number), vertex);
            }
        }
        let by_record = departures.into_iter().collect();
        Self { graph, by_record, certain, hosts, unless_wiped, passages: Mutex::default() }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.by_record.is_empty()
    }

    pub(crate) fn of(&self, record: RecordId) -> Option<&Departure> {
        self.by_record.get(&record)
    }

    pub(crate) fn records(&self) -> impl Iterator<Item = RecordId> {
        self.by_record.keys().copied()
    }

    /// The vertex to pass before anything is installed on `host`, if something leaves it.
    pub(crate) fn clearance(&self, host: &Value) -> Option<Vertex> {
        self.hosts.get(host_key(host)?).copied()
    }

    /// What is to leave `host` if it has not been rebuilt after all, newest first.
    pub(crate) fn unless_wiped(&self, host: &Value) -> &[RecordId] {
        host_key(host).and_then(|key| self.unless_wiped.get(key)).map_or(&[], Vec::as_slice)
    }

    /// The record that is deleted at a vertex.
    pub(crate) fn at(&self, vertex: Vertex) -> Option<RecordId> {
        self.certain.get(&vertex).copied()
    }

    /// The records that are deleted on the way to `goals`.
    pub(crate) fn before(&self, goals: &[Vertex]) -> HashSet<RecordId> {
        self.graph.ancestors(goals).into_iter().filter_map(|vertex| self.at(vertex)).collect()
    }

    pub(crate) fn predecessors(&self, vertex: Vertex) -> &[Vertex] {
        self.graph.predecessors(vertex)
    }

    /// Gives the caller the vertices on the way to `goals` that nobody has taken. It must settle the
    /// [`Departures::passage`] of each. All calls together are linear in the graph.
    pub(crate) fn take_way_to(&self, goals: &[Vertex]) -> Vec<Vertex> {
        let (mut passages, mut pending, mut taken) = (self.passages.lock(), goals.to_vec(), vec![]);
        while let Some(vertex) = pending.pop() {
            passages.entry(vertex).or_insert_with(|| {
                taken.push(vertex);
                pending.extend(self.graph.predecessors(vertex));
                Arc::default()
            });
        }
        taken
    }

    pub(crate) fn passage(&self, vertex: Vertex) -> Arc<SetOnce<bool>> {
        self.passages.lock().entry(vertex).or_default().clone()
    }
}

fn host_key(host: &Value) -> Option<&str> {
    host.is_known().then(|| host.as_str().unwrap_or_default())
}
