//! One level of a stack, made small enough to draw.

use std::collections::BTreeSet;

use indexmap::IndexMap;

use super::tree::{Node, Tree};

/// With more boxes than this, resources that are alike share one.
const MOST_SINGLE: usize = 60;
/// The bounds on what is laid out at once. A long arrow costs a bend for each column it crosses.
const MOST_BOXES: usize = 150;
const MOST_BENDS: usize = 600;
/// More members than this, with nothing between them, are better shown as tiles.
const MOST_UNRELATED: usize = 12;

pub(crate) struct Level<'a> {
    pub members: Vec<Member<'a>>,
    /// From what is depended on, by places in `members`.
    edges: Vec<(usize, usize)>,
}

#[derive(Clone, Copy)]
pub(crate) struct Member<'a> {
    pub node: &'a Node,
    /// The length of the longest chain of dependencies that leads to it.
    pub depth: usize,
}

pub(crate) struct Sketch<'a> {
    pub boxes: Vec<Vec<Member<'a>>>,
    pub arrows: Vec<(usize, usize)>,
}

impl<'a> Level<'a> {
    pub(crate) fn new(tree: &'a Tree, scope: Option<&'a Node>) -> Self {
        let inside = tree.inside(scope);
        let nodes = inside.iter().map(|place| &tree.nodes[*place]);
        let mut edges = Vec::new();
        for (to, node) in nodes.clone().enumerate() {
            edges.extend(
                node.requires.iter().filter_map(|at| Some((inside.binary_search(at).ok()?, to))),
            );
        }
        let depths = depths(inside.len(), &edges);
        Self {
            members: nodes.zip(depths).map(|(node, depth)| Member { node, depth }).collect(),
            edges,
        }
    }

    /// A box for each resource; failing that, for each type at each depth; failing that, for each
    /// type. None if there is nothing worth drawing, or still too much.
    pub(crate) fn sketch(&self) -> Option<Sketch<'a>> {
        let kind = |place: usize| &*self.members[place].node.entry.type_name;
        let count = self.members.len();
        let is_uniform = self.edges.is_empty() && (1..count).all(|place| kind(place) == kind(0));
        if count == 0 || (is_uniform && count > MOST_UNRELATED) {
            return None;
        }
        self.bundled(MOST_SINGLE, |place| ("", place))
            .or_else(|| self.bundled(MOST_BOXES, |place| (kind(place), self.members[place].depth)))
            .or_else(|| self.bundled(MOST_BOXES, |place| (kind(place), 0)))
    }

    fn bundled(&self, most: usize, key: impl Fn(usize) -> (&'a str, usize)) -> Option<Sketch<'a>> {
        let mut boxes = IndexMap::<_, Vec<_>>::new();
        let mut box_of = Vec::new();
        for (place, member) in self.members.iter().enumerate() {
            let entry = boxes.entry(key(place));
            box_of.push(entry.index());
            entry.or_default().push(*member);
        }
        let arrows = self.edges.iter().map(|(from, to)| (box_of[*from], box_of[*to]));
        let arrows: BTreeSet<_> = arrows.filter(|(from, to)| from != to).collect();
        let arrows: Vec<_> = arrows.into_iter().collect();
        (boxes.len() <= most && can_be_drawn(boxes.len(), &arrows))
            .then(|| Sketch { boxes: boxes.into_values().collect(), arrows })
    }
}

pub(crate) fn can_be_drawn(boxes: usize, arrows: &[(usize, usize)]) -> bool {
    let depths = depths(boxes, arrows);
    // An arrow that does not lead deeper is part of a cycle.
    let bends = arrows.iter().map(|(from, to)| depths[*to].checked_sub(depths[*from] + 1));
    let bends = bends.sum::<Option<usize>>();
    boxes <= MOST_BOXES && bends.is_some_and(|bends| bends + arrows.len() <= MOST_BENDS)
}

/// In O(vertices + edges). A cycle's vertices get the depths of what leads into it.
fn depths(count: usize, edges: &[(usize, usize)]) -> Vec<usize> {
    let (mut dependants, mut unmet) = (vec![Vec::new(); count], vec![0_usize; count]);
    for &(from, to) in edges {
        dependants[from].push(to);
        unmet[to] += 1;
    }
    let mut depths = vec![0; count];
    let mut ready: Vec<_> = (0..count).filter(|vertex| unmet[*vertex] == 0).collect();
    while let Some(from) = ready.pop() {
        for &to in &dependants[from] {
            depths[to] = depths[to].max(depths[from] + 1);
            unmet[to] -= 1;
            ready.extend((unmet[to] == 0).then_some(to));
        }
    }
    depths
}
