//! The module instances and resources that the walk has reached.

use std::cell::{Cell, RefCell};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use calor_model::{
    Address, Diagnostic, EvalError, Linker, Module, Name, Resource, StackIdentity, Value,
};

use super::outputs::Wanted;
use crate::budget::Meter;
use crate::context::Context;
use crate::graph::{Graph, begin, end};
use crate::site::{ModuleSite, NodeId, Parent, Presence, View};
use calor_core::{GroupType, Place, RecordId, ResourceType};

pub(super) type InstanceId = usize;

/// The top module's instance.
pub(super) const TOP: InstanceId = 0;

pub(crate) struct Tree {
    pub(super) context: Arc<Context>,
    pub(super) instances: Vec<Instance>,
    pub(super) nodes: Vec<Node>,
    /// Attributes that evaluation asked for and that have to be read first.
    pub(super) wanted: RefCell<Vec<Wanted>>,
    pub(super) warnings: RefCell<Vec<Diagnostic>>,
    /// Each evaluated resource's node, type and properties.
    pub(super) introduced: RefCell<HashMap<Address, (NodeId, Name, Value)>>,
    pub(super) reading: Reading,
    pub(super) condition_depth: Cell<usize>,
    pub(super) meter: Meter,
}

/// Which values of volatile attributes evaluation sees.
pub(super) enum Reading {
    /// Those from when each resource was last changed.
    Pinned,
    /// The newest recorded.
    Latest,
    /// Those read just now, which are the ones listed.
    Fresh(HashSet<Wanted>),
}

pub(super) struct Instance {
    pub module: Arc<Module>,
    pub linker: Arc<dyn Linker>,
    /// The resource that it implements.
    pub owner: Option<Box<ModuleSite>>,
    pub record: Parent,
    pub parameters: Value,
    pub identity: StackIdentity,
    pub facade: Option<Value>,
    pub group: Option<Box<GroupState>>,
    pub presence: Presence,
    pub depth: usize,
    /// Its resources are the nodes from here on, in the module's order.
    pub first_node: NodeId,
    pub unfinished: usize,
    /// A condition that is being evaluated has no result yet.
    pub conditions: RefCell<HashMap<Name, Option<Result<Value, EvalError>>>>,
    /// Outputs, and a group's attributes.
    pub answers: RefCell<HashMap<String, Result<Value, EvalError>>>,
}

pub(super) struct GroupState {
    pub kind: Arc<dyn GroupType>,
    pub data: Value,
    pub temporary: Vec<Name>,
    pub batches: Vec<Vec<NodeId>>,
    /// How many of the running batch are unfinished.
    pub running: usize,
    pub pause: Duration,
    pub is_sample: bool,
    /// By member, the properties that an amendment gives it.
    pub amended: calor_model::Map,
}

pub(super) struct Node {
    pub instance: InstanceId,
    pub address: Address,
    pub presence: Presence,
    pub requires: Vec<NodeId>,
    pub dependants: Vec<NodeId>,
    pub waiting: usize,
    pub batch: Option<usize>,
    /// The work that it waited for last. Once it is under way, that which ended last in it.
    pub after: Option<Address>,
    pub state: State,
    pub changed: bool,
}

pub(super) enum State {
    /// Its condition is false.
    Absent,
    /// Not reached yet, or past knowing.
    Unknown,
    Unimplemented(Arc<calor_model::schema::TypeSchema>),
    Leaf(Arc<dyn ResourceType>, View),
    Module {
        instance: InstanceId,
        reference: Value,
    },
}

impl Instance {
    /// Where its resources live.
    pub(super) fn place(&self) -> Place {
        self.owner.as_ref().map(|owner| owner.site.place.clone()).unwrap_or_default()
    }
}

impl Tree {
    pub(super) fn new(context: Arc<Context>) -> Self {
        Self {
            meter: Meter::new(context.settings.budget.clone()),
            context,
            instances: Vec::new(),
            nodes: Vec::new(),
            wanted: RefCell::default(),
            warnings: RefCell::default(),
            introduced: RefCell::default(),
            reading: Reading::Pinned,
            condition_depth: Cell::new(0),
        }
    }

    pub(crate) fn address(&self, node: NodeId) -> &Address {
        &self.nodes[node].address
    }

    pub(crate) fn addresses(&self) -> impl Iterator<Item = &Address> {
        self.nodes
            .iter()
            .filter(|node| !matches!(node.state, State::Absent))
            .map(|node| &node.address)
    }

    /// Each resource, the module around it and the siblings that it requires.
    pub(crate) fn structure(
        &self,
    ) -> impl Iterator<Item = (&Address, Option<&Address>, Vec<&Address>)> {
        self.nodes.iter().filter(|node| !matches!(node.state, State::Absent)).map(|node| {
            let around = self.instances[node.instance].owner.as_ref().map(|it| &it.site.address);
            (&node.address, around, node.requires.iter().map(|it| self.address(*it)).collect())
        })
    }

    /// The groups whose members are not known yet.
    pub(crate) fn undecided_groups(&self) -> impl Iterator<Item = &Address> {
        let is_sample = |it: &&Instance| it.group.as_ref().is_some_and(|group| group.is_sample);
        self.instances
            .iter()
            .filter(is_sample)
            .filter_map(|it| Some(&it.owner.as_ref()?.site.address))
    }

    /// The resources beside `node` that one of its properties reads.
    pub(crate) fn read_by(&self, node: NodeId, property: &str) -> Vec<&Address> {
        let instance = self.nodes[node].instance;
        let mut found = Vec::new();
        self.resource(node)
            .1
            .properties
            .locate(&[property.into()])
            .references(&self.scope(instance), &mut found);
        found
            .iter()
            .filter_map(|found| self.find(instance, &found.resource))
            .map(|node| self.address(node))
            .collect()
    }

    /// The order that the templates ask for, over each node's [`begin`] and [`end`].
    pub(crate) fn graph(&self) -> Graph {
        let mut graph = Graph::new(2 * self.nodes.len(), []);
        for (id, node) in self.nodes.iter().enumerate() {
            graph.add_edge(begin(id), end(id));
            node.requires.iter().for_each(|required| graph.add_edge(end(*required), begin(id)));
            if let Some(owner) = &self.instances[node.instance].owner {
                graph.add_edge(begin(owner.site.node), begin(id));
                graph.add_edge(end(id), end(owner.site.node));
            }
        }
        for group in self.instances.iter().filter_map(|instance| instance.group.as_ref()) {
            for [earlier, later] in group.batches.array_windows() {
                let gate = graph.add_vertex();
                earlier.iter().for_each(|member| graph.add_edge(end(*member), gate));
                later.iter().for_each(|member| graph.add_edge(gate, begin(*member)));
            }
        }
        graph
    }

    pub(super) fn resource(&self, node: NodeId) -> (&Name, &Resource) {
        let instance = &self.instances[self.nodes[node].instance];
        let entry = &instance.module.resources.as_slice()[node - instance.first_node..];
        entry
            .first()
            .unwrap_or_else(|| unreachable!("each node is made from a resource of its module"))
    }

    pub(super) fn find(&self, instance: InstanceId, name: &str) -> Option<NodeId> {
        let instance = &self.instances[instance];
        instance.module.resources.get_index_of(name).map(|index| instance.first_node + index)
    }

    pub(super) fn members(&self, instance: InstanceId) -> std::ops::Range<NodeId> {
        let instance = &self.instances[instance];
        instance.first_node..instance.first_node + instance.module.resources.len()
    }

    pub(super) fn record_of(&self, node: NodeId) -> Option<RecordId> {
        match &self.nodes[node].state {
            State::Leaf(_, view) => view.record,
            State::Module { instance, .. } => self.instances[*instance].record.id(),
            State::Absent | State::Unknown | State::Unimplemented(_) => None,
        }
    }
}
