//! A stack's resources, begun or not, with their nesting and their dependencies.

use std::collections::HashMap;

use calor_api::{Contents, Entry};
use calor_engine::Phase;
use calor_model::Address;
use calor_report::by_address;

use super::state::{Badge, State, Tally};

/// Each node is followed by those inside it. Nodes name each other by their places in `nodes`.
#[derive(Default)]
pub(crate) struct Tree {
    pub nodes: Vec<Node>,
    top: Vec<usize>,
    places: HashMap<Address, usize>,
}

pub(crate) struct Node {
    pub entry: Entry,
    pub badge: Badge,
    /// It is a nested template or a group.
    pub is_module: bool,
    /// Of itself or, for a module, of the resources anywhere inside it.
    pub tally: Tally,
    pub parent: Option<usize>,
    pub children: Vec<usize>,
    pub requires: Vec<usize>,
}

impl Tree {
    pub(crate) fn new(contents: &Contents, is_interrupted: bool) -> Self {
        let mut tree = Self::default();
        tree.top = tree.add_level(contents, None, is_interrupted);
        tree
    }

    pub(crate) fn find(&self, address: &str) -> Option<&Node> {
        self.places.get(&address.into()).map(|place| &self.nodes[*place])
    }

    /// In rising order.
    pub(crate) fn inside<'a>(&'a self, scope: Option<&'a Node>) -> &'a [usize] {
        scope.map_or(&self.top, |scope| &scope.children)
    }

    pub(crate) fn tally(&self) -> Tally {
        self.top.iter().map(|place| self.nodes[*place].tally).sum()
    }

    /// `node`, then its parent, and so on.
    pub(crate) fn lineage<'a>(&'a self, node: Option<&'a Node>) -> impl Iterator<Item = &'a Node> {
        std::iter::successors(node, |node| node.parent.map(|parent| &self.nodes[parent]))
    }

    fn add_level(
        &mut self,
        contents: &Contents,
        parent: Option<usize>,
        is_interrupted: bool,
    ) -> Vec<usize> {
        let mut entries = contents.inside(parent.map(|parent| &self.nodes[parent].entry));
        entries.sort_by(|left, right| by_address(&left.name, &right.name));
        let (mut level, mut by_name) = (Vec::new(), HashMap::new());
        for entry in entries {
            let place = self.nodes.len();
            let is_module = match entry.record {
                Some(_) => entry.module().is_some(),
                None => contents.outline_of(&entry.address).is_some_and(|found| found.is_module),
            };
            let badge = badge(&entry, is_interrupted);
            level.push(place);
            by_name.insert(entry.name.clone(), place);
            self.places.insert(entry.address.clone(), place);
            let (tally, children, requires) = (Tally::of(badge.state), Vec::new(), Vec::new());
            self.nodes.push(Node { entry, badge, is_module, tally, parent, children, requires });
            if is_module {
                let children = self.add_level(contents, Some(place), is_interrupted);
                let tally: Tally = children.iter().map(|child| self.nodes[*child].tally).sum();
                let node = &mut self.nodes[place];
                if let Some(status) = node.entry.status.filter(|_| tally.count(State::Failed) > 0) {
                    node.badge = Badge::of(status.action.failed());
                }
                (node.children, node.tally) = (children, tally);
            }
        }
        for &place in &level {
            let dependants = self.nodes[place].entry.required_by.iter();
            let dependants: Vec<_> = dependants.filter_map(|name| by_name.get(name)).collect();
            dependants.into_iter().for_each(|other| self.nodes[*other].requires.push(place));
        }
        level
    }
}

impl Node {
    pub(crate) fn address(&self) -> &str {
        self.entry.address.as_str()
    }
}

fn badge(entry: &Entry, is_interrupted: bool) -> Badge {
    let Some(status) = entry.status else {
        return Badge { state: State::Waiting, text: "Not begun".to_owned() };
    };
    let is_stopped = match status.phase {
        Phase::InProgress => is_interrupted,
        Phase::Failed => entry.record.as_ref().is_some_and(|record| record.interrupted),
        Phase::Complete => false,
    };
    if is_stopped { Badge::of(status).ending("stopped") } else { Badge::of(status) }
}
