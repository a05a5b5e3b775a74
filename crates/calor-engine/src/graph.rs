//! A directed acyclic graph over numbered vertices.

use std::collections::HashSet;

pub(crate) type Vertex = usize;
pub(crate) type Edge = (Vertex, Vertex);

#[derive(Default)]
pub(crate) struct Graph {
    successors: Vec<Vec<Vertex>>,
    predecessors: Vec<Vec<Vertex>>,
}

/// Resource number `index` has two vertices, since what lies inside it comes between them.
pub(crate) fn begin(index: usize) -> Vertex {
    2 * index
}

pub(crate) fn end(index: usize) -> Vertex {
    2 * index + 1
}

impl Graph {
    /// Takes the edges in order, and leaves out each that would close a cycle. Linear if there
    /// is none; otherwise a search for each edge that is on or behind one.
    pub(crate) fn acyclic(vertices: usize, edges: &[Edge]) -> Self {
        let whole = Self::new(vertices, edges.iter().copied());
        let is_stuck = whole.stuck();
        if !is_stuck.contains(&true) {
            return whole;
        }
        let (suspect, safe): (Vec<Edge>, Vec<Edge>) =
            edges.iter().partition(|(from, to)| is_stuck[*from] && is_stuck[*to]);
        let mut graph = Self::new(vertices, safe);
        for (from, to) in suspect {
            if !graph.descendants(&[to]).contains(&from) {
                graph.add_edge(from, to);
            }
        }
        graph
    }

    pub(crate) fn new(vertices: usize, edges: impl IntoIterator<Item = Edge>) -> Self {
        let mut graph = Self {
            successors: vec![Vec::new(); vertices],
            predecessors: vec![Vec::new(); vertices],
        };
        edges.into_iter().for_each(|(from, to)| graph.add_edge(from, to));
        graph
    }

    pub(crate) fn reversed(&self) -> Self {
        let vertices = self.in_degrees().len();
        let edges =
            (0..vertices).flat_map(|from| self.successors(from).iter().map(move |to| (*to, from)));
        Self::new(vertices, edges)
    }

    pub(crate) fn add_vertex(&mut self) -> Vertex {
        self.successors.push(Vec::new());
        self.predecessors.push(Vec::new());
        self.successors.len() - 1
    }

    pub(crate) fn add_edge(&mut self, from: Vertex, to: Vertex) {
        self.successors[from].push(to);
        self.predecessors[to].push(from);
    }

    pub(crate) fn successors(&self, vertex: Vertex) -> &[Vertex] {
        &self.successors[vertex]
    }

    pub(crate) fn predecessors(&self, vertex: Vertex) -> &[Vertex] {
        &self.predecessors[vertex]
    }

    pub(crate) fn in_degrees(&self) -> Vec<usize> {
        self.predecessors.iter().map(Vec::len).collect()
    }

    /// For each vertex, whether it is on a cycle or behind one. Linear.
    pub(crate) fn stuck(&self) -> Vec<bool> {
        let mut waiting = self.in_degrees();
        let mut ready: Vec<Vertex> =
            (0..waiting.len()).filter(|vertex| waiting[*vertex] == 0).collect();
        while let Some(vertex) = ready.pop() {
            for &next in &self.successors[vertex] {
                waiting[next] -= 1;
                if waiting[next] == 0 {
                    ready.push(next);
                }
            }
        }
        waiting.into_iter().map(|count| count > 0).collect()
    }

    /// `from` and all that leads to it. Linear in what is found.
    pub(crate) fn ancestors(&self, from: &[Vertex]) -> HashSet<Vertex> {
        reach(&self.predecessors, from)
    }

    pub(crate) fn descendants(&self, from: &[Vertex]) -> HashSet<Vertex> {
        reach(&self.successors, from)
    }
}

fn reach(neighbours: &[Vec<Vertex>], from: &[Vertex]) -> HashSet<Vertex> {
    let mut found: HashSet<Vertex> = from.iter().copied().collect();
    let mut frontier = from.to_vec();
    while let Some(vertex) = frontier.pop() {
        frontier.extend(neighbours[vertex].iter().filter(|next| found.insert(**next)));
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_edge_that_would_close_a_cycle_is_the_one_left_out() {
        let graph = Graph::acyclic(4, &[(0, 1), (1, 2), (2, 0), (2, 3)]);
        assert_eq!([0, 1, 2].map(|vertex| graph.successors(vertex)), [[1], [2], [3]]);
    }

    #[test]
    fn what_is_behind_a_cycle_is_stuck_too() {
        let graph = Graph::new(4, [(0, 1), (1, 2), (2, 1), (2, 3)]);
        assert_eq!(graph.stuck(), [false, true, true, true]);
    }
}
