//! Expands nodes to instances, and relationships to links between them.
//!
//! A node is multiplied along several axes: each of its containers, each scaling group around it
//! or them, and its own count. An instance is one position on every axis.

use std::collections::HashMap;
use std::ops::{Index, Range};

use calor_model::{Diagnostic, Expr, Name, Value, limits};
use sha2::{Digest, Sha256};

use crate::blueprint::{Blueprint, Bounds, Relationship, Template};
use crate::functions::{EvaluationSite, Lowering, Party, derive, list, of_stack};

const MOST_LINKS: usize = 1_000_000;

pub(crate) struct Instances {
    /// Each comes after those that it is linked to.
    pub all: Vec<Instance>,
    nodes: Vec<Spread>,
    /// The number of each position on the axes that have been scaled. Those that left are gaps.
    numbers: HashMap<Axis, Vec<usize>>,
}

pub(crate) struct Instance {
    pub node: usize,
    /// The node's name and, unless it is the first, its position: `web#2`.
    pub name: Name,
    /// Cloudify's id, `NODE_` and six characters. It follows from the stack and the name.
    pub id: Expr,
    /// Among its node's instances, from 1.
    pub index: usize,
    pub host: Option<usize>,
    /// For each of its node's relationships, the instances at the other end.
    pub links: Vec<Vec<usize>>,
    /// The instance that it is contained in.
    pub container: Option<usize>,
    position: Vec<usize>,
}

/// A node's axes, outermost first, and its instances.
struct Spread {
    axes: Vec<(Axis, usize)>,
    instances: Range<usize>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Axis {
    Node(usize),
    Group(usize),
}

impl Axis {
    pub(crate) fn named(blueprint: &Blueprint, name: &str) -> Option<Self> {
        let group = blueprint.groups.counts.get_index_of(name).map(Self::Group);
        blueprint.nodes.get_index_of(name).map(Self::Node).or(group)
    }

    pub(crate) fn name(self, blueprint: &Blueprint) -> Name {
        match self {
            Self::Node(node) => blueprint.nodes[node].name.clone(),
            Self::Group(group) => blueprint.groups.counts.keys()[group].clone(),
        }
    }

    /// What the blueprint says of its size.
    pub(crate) fn bounds(self, lowering: &mut Lowering) -> Bounds {
        let blueprint = lowering.blueprint;
        match self {
            Self::Node(node) => {
                lowering.count(&blueprint.nodes[node].count, EvaluationSite::Node(Party::any(node)))
            }
            Self::Group(group) => {
                lowering.count(&blueprint.groups.counts[group], EvaluationSite::Outside)
            }
        }
    }
}

impl Instances {
    pub(crate) fn expand(lowering: &mut Lowering) -> Result<Self, Box<Diagnostic>> {
        let blueprint = lowering.blueprint;
        let mut instances = Self { all: Vec::new(), nodes: Vec::new(), numbers: HashMap::new() };
        let group_counts: Vec<usize> = (0..blueprint.groups.counts.len())
            .map(|group| instances.count(lowering, Axis::Group(group)))
            .collect();
        let mut links = 0;
        for (number, node) in blueprint.nodes.values().enumerate() {
            let mut axes =
                node.container.map(|it| instances.nodes[it].axes.clone()).unwrap_or_default();
            let groups: Vec<usize> = blueprint.groups.around(&node.name).collect();
            for group in groups.into_iter().rev().map(|it| (Axis::Group(it), group_counts[it])) {
                axes.extend(Some(group).filter(|group| !axes.contains(group)));
            }
            axes.push((Axis::Node(number), instances.count(lowering, Axis::Node(number))));
            let total = axes.iter().fold(1_usize, |total, (_, count)| total.saturating_mul(*count));
            let first = instances.all.len();
            if total > limits::RESOURCES - first || axes.len() > limits::VALUE_DEPTH {
                let message = format!(
                    "the stack grows past the limit of {} instances, or of {} containers, here",
                    limits::RESOURCES,
                    limits::VALUE_DEPTH
                );
                return Err(Diagnostic::error(&node.span, message).into());
            }
            instances.nodes.push(Spread { axes, instances: first..first + total });
            node.relationships.iter().try_for_each(|it| instances.check(number, it))?;
            for index in 0..total {
                let instance = instances.instance(number, node, index);
                links += instance.links.iter().map(Vec::len).sum::<usize>();
                if links > MOST_LINKS {
                    let message =
                        format!("instances are related past the limit of {MOST_LINKS} links");
                    return Err(Diagnostic::error(&node.span, message).into());
                }
                instances.all.push(instance);
            }
        }
        Ok(instances)
    }

    pub(crate) fn of_node(&self, node: usize) -> Range<usize> {
        self.nodes[node].instances.clone()
    }

    pub(crate) fn party(&self, instance: usize) -> Party {
        Party { node: self[instance].node, instance: Some(instance) }
    }

    /// The only instance of a node; or the one that a reader is linked to, or shares a group with.
    pub(crate) fn choose(
        &self,
        node: usize,
        readers: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        let all = self.of_node(node);
        if all.len() == 1 {
            return Some(all.start);
        }
        readers.map(|reader| &self[reader]).find_map(|reader| {
            let linked = reader.links.iter().flatten().copied().filter(|it| all.contains(it));
            let shared = self.shared_axes(reader.node, node);
            only(linked)
                .or_else(|| only(self.matching(reader.node, &reader.position[..shared], node)))
        })
    }

    /// Each axis that multiplies an instance, outermost first, with its size and the instance's
    /// number on it.
    pub(crate) fn axes(&self, instance: usize) -> impl Iterator<Item = (Axis, usize, usize)> {
        let axes = self.nodes[self[instance].node].axes.iter().zip(&self[instance].position);
        axes.map(|((axis, count), at)| (*axis, *count, self.number(*axis, *at)))
    }

    /// The instance with this address or id, in the stack with this project id and name.
    pub(crate) fn named(
        &self,
        blueprint: &Blueprint,
        stack: [&str; 2],
        name: &str,
    ) -> Option<usize> {
        self.all.iter().position(|it| {
            *it.name == *name
                || id_in(&Value::list(stack), &blueprint.nodes[it.node].name, &it.name) == name
        })
    }

    fn count(&mut self, lowering: &mut Lowering, axis: Axis) -> usize {
        let count = axis.bounds(lowering).count;
        let size = lowering.files.source.sizes.get(&axis.name(lowering.blueprint));
        let Some(size) = size.filter(|size| size.count == count) else { return count };
        self.numbers.insert(axis, size.members.clone());
        size.members.len()
    }

    fn number(&self, axis: Axis, position: usize) -> usize {
        self.numbers
            .get(&axis)
            .and_then(|numbers| numbers.get(position))
            .copied()
            .unwrap_or(position)
    }

    fn instance(&self, number: usize, node: &Template, index: usize) -> Instance {
        let mut position = Vec::new();
        self.nodes[number].axes.iter().rev().fold(index, |rest, (_, count)| {
            position.insert(0, rest % count);
            rest / count
        });
        let axes = &self.nodes[number].axes;
        let numbers: Vec<_> =
            axes.iter().zip(&position).map(|(it, at)| self.number(it.0, *at)).collect();
        let told = numbers.iter().rposition(|at| *at > 0).map_or(0, |last| last + 1);
        let suffix: String = numbers[..told].iter().map(|at| format!("#{}", at + 1)).collect();
        // An instance keeps its index when one before it leaves.
        let index = axes.iter().zip(numbers).fold(0_usize, |index, ((axis, count), number)| {
            index.saturating_mul(self.number(*axis, count - 1) + 1).saturating_add(number)
        });
        let name: Name = format!("{}{suffix}", node.name).into();
        let link = |relationship: &Relationship| {
            let target = relationship.target;
            let fixed = if relationship.is_containment() {
                position.len()
            } else {
                self.shared_axes(number, target)
            };
            let most = if is_all_to_one(relationship) { 1 } else { usize::MAX };
            self.matching(number, &position[..fixed], target).take(most).collect()
        };
        Instance {
            node: number,
            id: instance_id(node.name.clone(), name.clone()),
            name,
            index: index.saturating_add(1),
            container: node
                .container
                .and_then(|it| self.matching(number, &position, it).next_back()),
            host: node.host.and_then(|host| self.matching(number, &position, host).next_back()),
            links: node.relationships.iter().map(link).collect(),
            position,
        }
    }

    fn check(&self, source: usize, relationship: &Relationship) -> Result<(), Box<Diagnostic>> {
        let kinds = ["depends_on", "connected_to", "contained_in"];
        let (message, hint) = match relationship.properties.value()["connection_type"].as_str() {
            _ if !kinds
                .iter()
                .any(|kind| relationship.is(&format!("cloudify.relationships.{kind}"))) =>
            {
                (
                    "this relationship is of no kind that orders nodes",
                    "derive its type from `depends_on`",
                )
            }
            _ if relationship.is_containment() => return Ok(()),
            Some("all_to_one") if self.shared_axes(source, relationship.target) > 0 => {
                ("`all_to_one` cannot be used inside a scaling group", "use `all_to_all`")
            }
            Some("all_to_all" | "all_to_one") => return Ok(()),
            _ => ("this is not a `connection_type`", "write `all_to_all` or `all_to_one`"),
        };
        Err(Diagnostic::error(&relationship.span, message).with_hint(hint.to_owned()).into())
    }

    /// How many of a node's axes lead to the innermost group that it shares with another.
    fn shared_axes(&self, node: usize, other: usize) -> usize {
        let is_shared = |axis: &(Axis, usize)| {
            matches!(axis.0, Axis::Group(_)) && self.nodes[other].axes.contains(axis)
        };
        self.nodes[node].axes.iter().rposition(is_shared).map_or(0, |last| last + 1)
    }

    /// The instances of `target` that agree with a position on the first axes of `node`.
    fn matching(
        &self,
        node: usize,
        position: &[usize],
        target: usize,
    ) -> impl DoubleEndedIterator<Item = usize> + use<> {
        let Spread { axes, instances } = &self.nodes[target];
        // With no instances, nothing bounds the counts of the other axes.
        let axes = if instances.is_empty() { &[][..] } else { axes };
        let (mut first, mut stride, mut total) = (instances.start, 1, instances.len().min(1));
        // The count and the stride of each axis that the position leaves open, innermost first.
        let mut open = Vec::new();
        for axis @ (_, count) in axes.iter().rev() {
            match self.nodes[node].axes.iter().zip(position).find(|(own, _)| *own == axis) {
                Some((_, at)) => first += at * stride,
                None => {
                    open.push((*count, stride));
                    total *= count;
                }
            }
            stride *= count;
        }
        (0..total).map(move |mut rest| {
            open.iter().fold(first, |instance, (count, stride)| {
                let at = rest % count;
                rest /= count;
                instance + at * stride
            })
        })
    }
}

impl Index<usize> for Instances {
    type Output = Instance;

    fn index(&self, instance: usize) -> &Instance {
        &self.all[instance]
    }
}

/// The instance that is found, if no other is.
fn only(mut found: impl Iterator<Item = usize>) -> Option<usize> {
    found.next().filter(|first| found.all(|other| other == *first))
}

fn is_all_to_one(relationship: &Relationship) -> bool {
    relationship.properties.value()["connection_type"].as_str() == Some("all_to_one")
}

pub(crate) fn instance_id(node: Name, name: Name) -> Expr {
    let stack = list([of_stack(|stack| stack.project_id), of_stack(|stack| stack.name)]);
    derive(stack, move |stack| id_in(stack, &node, &name).into())
}

fn id_in(stack: &Value, node: &str, name: &str) -> String {
    let digest = Sha256::digest(format!("{stack}{name}"));
    let letters =
        digest.iter().take(6).filter_map(|byte| char::from_digit(u32::from(*byte) % 36, 36));
    format!("{node}_{}", letters.collect::<String>())
}
