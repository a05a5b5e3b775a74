//! Edges that no template spells out: a port waits for its network's subnets.

use calor_model::{Data, Unknown};
use indexmap::IndexMap;

use crate::graph::{Graph, begin, end};
use calor_core::{Relations, Topic};

/// All of `after` wait for all of `before`. Both hold resources' numbers.
#[derive(Default)]
pub(crate) struct Barrier {
    pub before: Vec<usize>,
    pub after: Vec<usize>,
}

#[derive(PartialEq, Eq, Hash)]
enum Subject {
    WholeStack,
    Id(String),
    Future(Unknown),
}

/// For each topic that has both, those who provide it and those who await it.
pub(crate) fn topics<'a>(
    resources: impl IntoIterator<Item = (usize, &'a Relations)>,
) -> Vec<Barrier> {
    let mut topics: IndexMap<(&str, Subject), Barrier> = IndexMap::new();
    for (number, relations) in resources {
        for key in relations.provides.iter().filter_map(key) {
            topics.entry(key).or_default().before.push(number);
        }
        for key in relations.awaits.iter().filter_map(key) {
            topics.entry(key).or_default().after.push(number);
        }
    }
    topics
        .into_values()
        .filter(|topic| !topic.before.is_empty() && !topic.after.is_empty())
        .collect()
}

/// Adds the barriers to `graph`, less any part of one that would close a cycle, and returns what
/// was added. A barrier is one vertex. It costs a search of what leads to it, and one more for
/// each resource that the graph already puts ahead of part of it.
pub(crate) fn impose(graph: &mut Graph, barriers: Vec<Barrier>) -> Vec<Barrier> {
    let mut imposed = Vec::new();
    let mut add = |graph: &mut Graph, barrier: Barrier| {
        let vertex = graph.add_vertex();
        barrier.before.iter().for_each(|number| graph.add_edge(end(*number), vertex));
        barrier.after.iter().for_each(|number| graph.add_edge(vertex, begin(*number)));
        imposed.push(barrier);
    };
    for Barrier { before, after } in barriers {
        let ahead = graph.ancestors(&before.iter().copied().map(end).collect::<Vec<_>>());
        let (entangled, free): (Vec<usize>, Vec<usize>) =
            after.iter().partition(|number| ahead.contains(&begin(**number)));
        for number in entangled {
            let behind = graph.descendants(&[begin(number)]);
            let before =
                before.iter().copied().filter(|other| !behind.contains(&end(*other))).collect();
            add(graph, Barrier { before, after: vec![number] });
        }
        add(graph, Barrier { before, after: free });
    }
    imposed
}

fn key(topic: &Topic) -> Option<(&'static str, Subject)> {
    let subject = match topic.subject.data() {
        Data::Null => Subject::WholeStack,
        Data::String(id) => Subject::Id(id.to_string()),
        Data::Unknown(unknown) => Subject::Future(unknown.clone()),
        _ => return None,
    };
    Some((topic.name, subject))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_topic_joins_only_those_with_the_same_subject() {
        let topic = |id: &str| vec![Topic { name: "subnets", subject: id.into() }];
        let provider = Relations { provides: topic("red"), ..Relations::default() };
        let [red, blue] =
            ["red", "blue"].map(|id| Relations { awaits: topic(id), ..Relations::default() });
        let barriers = topics([(0, &provider), (1, &red), (2, &blue)]);
        let barriers: Vec<_> = barriers.into_iter().map(|it| (it.before, it.after)).collect();
        assert_eq!(barriers, [(vec![0], vec![1])]);
    }

    #[test]
    fn the_templates_own_order_wins_over_a_barrier() {
        let inner = (0..3).map(|number| (begin(number), end(number)));
        let mut graph = Graph::new(6, inner.chain([(end(1), begin(0))]));
        impose(&mut graph, vec![Barrier { before: vec![0], after: vec![1, 2] }]);
        assert!(!graph.stuck().contains(&true));
        assert!(graph.descendants(&[end(0)]).contains(&begin(2)));
    }
}
