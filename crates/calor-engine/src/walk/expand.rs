//! Adds a module instance to the tree: which of its resources exist, and in what order.

use calor_model::{Address, Diagnostic, Reference, Span};

use super::tree::{Instance, InstanceId, Node, State, Tree};
use crate::graph::Graph;
use crate::site::{NodeId, Presence};

impl Tree {
    /// Linear in the module's resources and references. Returns what is wrong.
    pub(super) fn add_instance(&mut self, instance: Instance) -> (InstanceId, Vec<Diagnostic>) {
        let id = self.instances.len();
        let parent = instance.owner.as_ref().map(|owner| &owner.site.address);
        self.nodes.extend(instance.module.resources.iter().map(|(name, resource)| Node {
            instance: id,
            address: resource.address.clone().unwrap_or_else(|| Address::new(parent, name)),
            presence: instance.presence,
            requires: Vec::new(),
            dependants: Vec::new(),
            waiting: 0,
            batch: None,
            after: None,
            state: State::Unknown,
            changed: false,
        }));
        self.instances.push(instance);

        let mut diagnostics = Vec::new();
        self.members(id).for_each(|node| self.settle_presence(node, &mut diagnostics));
        for node in self.members(id) {
            self.nodes[node].requires = self.requirements(node, &mut diagnostics);
        }
        self.break_cycles(id, &mut diagnostics);
        for node in self.members(id) {
            self.nodes[node].waiting = self.nodes[node].requires.len();
            for required in self.nodes[node].requires.clone() {
                self.nodes[required].dependants.push(node);
            }
        }
        let batches = self.instances[id]
            .group
            .as_ref()
            .map(|group| group.batches.clone())
            .unwrap_or_default();
        for (number, batch) in batches.iter().enumerate() {
            for &member in batch {
                self.nodes[member].batch = Some(number);
                self.nodes[member].waiting += usize::from(number > 0);
            }
        }
        (id, diagnostics)
    }

    fn settle_presence(&mut self, node: NodeId, diagnostics: &mut Vec<Diagnostic>) {
        let Some(condition) = &self.resource(node).1.condition else { return };
        let holds =
            self.scope(self.nodes[node].instance).holds(condition).unwrap_or_else(|error| {
                diagnostics.push(*error.diagnostic);
                None
            });
        let node = &mut self.nodes[node];
        match holds {
            Some(true) => {}
            Some(false) => node.state = State::Absent,
            None => node.presence = node.presence.max(Presence::Possible),
        }
    }

    /// A reference to a resource that is not there is reported when it is evaluated.
    fn requirements(&self, node: NodeId, diagnostics: &mut Vec<Diagnostic>) -> Vec<NodeId> {
        let instance = self.nodes[node].instance;
        if matches!(self.nodes[node].state, State::Absent) {
            return Vec::new();
        }
        for (name, span) in &self.resource(node).1.depends_on {
            if self.find(instance, name).is_none() {
                diagnostics.push(*self.scope(instance).missing_resource(name).at(span).diagnostic);
            }
        }
        let mut required: Vec<NodeId> = (self.mentions(node).iter())
            .filter_map(|reference| self.find(instance, &reference.resource))
            .filter(|required| !matches!(self.nodes[*required].state, State::Absent))
            .collect();
        required.sort_unstable();
        required.dedup();
        required
    }

    fn mentions(&self, node: NodeId) -> Vec<Reference> {
        let (_, resource) = self.resource(node);
        let scope = self.scope(self.nodes[node].instance);
        let mut found: Vec<Reference> = (resource.depends_on.iter())
            .map(|(name, span)| Reference { resource: name.clone(), span: span.clone() })
            .collect();
        let optional = [
            &resource.metadata,
            &resource.update_policy,
            &resource.external_id,
            &resource.deletion_policy,
        ];
        let existing = resource.existing.iter().map(|existing| &existing.name);
        for expr in optional.into_iter().flatten().chain(existing).chain([&resource.properties]) {
            expr.references(&scope, &mut found);
        }
        found
    }

    /// Names each cycle, and drops edges so that the rest can still be checked.
    fn break_cycles(&mut self, instance: InstanceId, diagnostics: &mut Vec<Diagnostic>) {
        let members = self.members(instance);
        let first = members.start;
        let edges = members.clone().flat_map(|node| {
            self.nodes[node].requires.iter().map(move |other| (other - first, node - first))
        });
        let graph = Graph::new(members.len(), edges);
        let is_stuck = graph.stuck();
        let mut is_visited = vec![false; members.len()];
        for start in (0..members.len()).filter(|vertex| is_stuck[*vertex]) {
            let mut trail = Vec::new();
            let mut vertex = Some(start);
            while let Some(next) = vertex.filter(|next| !is_visited[*next]) {
                is_visited[next] = true;
                trail.push(first + next);
                vertex = graph.predecessors(next).iter().copied().find(|other| is_stuck[*other]);
            }
            if let Some(at) = trail.iter().position(|node| Some(node - first) == vertex) {
                diagnostics.push(self.cycle(&trail[at..]));
            }
        }
        for node in members.filter(|node| is_stuck[node - first]) {
            self.nodes[node].requires.retain(|other| !is_stuck[other - first]);
        }
    }

    /// Each of `members` requires the next, and the last the first.
    fn cycle(&self, members: &[NodeId]) -> Diagnostic {
        let name = |node: &NodeId| self.resource(*node).0;
        let links: Vec<(String, Span)> = (members.iter().zip(members.iter().cycle().skip(1)))
            .map(|(node, next)| {
                let mention = self
                    .mentions(*node)
                    .into_iter()
                    .find(|mention| mention.resource == *name(next));
                let span = mention.map(|mention| mention.span).unwrap_or_default();
                (
                    format!("`{}` needs `{}`", name(node), name(next)),
                    span.or(&self.resource(*node).1.span).clone(),
                )
            })
            .collect();
        let ring: Vec<String> =
            members.iter().chain(members.first()).map(|node| format!("`{}`", name(node))).collect();
        let message = match ring.as_slice() {
            [only, _] => format!("resource {only} depends on itself"),
            _ => format!("resources depend on one another in a cycle: {}", ring.join(" → ")),
        };
        let span = links.first().map(|link| link.1.clone()).unwrap_or_default();
        let hint =
            "remove one of these references, since a resource is made after all that it refers to";
        links.iter().skip(1).fold(
            Diagnostic::error(&span, message).with_hint(hint.to_owned()),
            |diagnostic, (link, span)| {
                diagnostic.with_note(format!("{link} at {}", span.location().unwrap_or_default()))
            },
        )
    }
}
