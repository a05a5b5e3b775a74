//! The order of an instance's operations, and who carries each out.

use self::Stage::{Node, Relationship};
use super::Occasion::{Install, Uninstall, Update};
use super::{Chain, Layout, Link, Occasion, Task, openstack, scripts, utilities};
use crate::Purpose;
use crate::blueprint::InterfaceOperations;
use crate::functions::EvaluationSite;

#[derive(Clone, Copy)]
enum Stage {
    Node(&'static str),
    /// The operation of each relationship, in the order written.
    Relationship(&'static str),
}

/// Forwards, the install operations are in Cloudify's order; backwards, the uninstall ones are.
/// Each uninstall operation stands before what it undoes. So it runs even after that has failed, and
/// if it fails itself, what it has begun to undo is done again when the node is wanted back.
const STAGES: &[(Stage, Occasion)] = &[
    (Node("validation.create"), Install),
    (Node("lifecycle.postdelete"), Uninstall),
    (Node("lifecycle.precreate"), Install),
    (Node("lifecycle.delete"), Uninstall),
    (Node("lifecycle.create"), Install),
    (Relationship("preconfigure"), Install),
    (Node("lifecycle.configure"), Install),
    (Relationship("postconfigure"), Install),
    (Relationship("unlink"), Uninstall),
    (Node("lifecycle.stop"), Uninstall),
    (Node("monitoring_agent.uninstall"), Uninstall),
    (Node("monitoring_agent.stop"), Uninstall),
    (Node("lifecycle.prestop"), Uninstall),
    (Node("monitoring.stop"), Uninstall),
    (Node("validation.delete"), Uninstall),
    (Node("lifecycle.start"), Install),
    (Node("host.get_state"), Install),
    (Node("monitoring_agent.install"), Install),
    (Node("monitoring_agent.start"), Install),
    (Node("lifecycle.poststart"), Install),
    (Node("monitoring.start"), Install),
    (Relationship("establish"), Install),
    (Node("lifecycle.preupdate"), Update),
    (Node("lifecycle.update"), Update),
    (Node("lifecycle.postupdate"), Update),
    (Node("lifecycle.update_config"), Update),
    (Node("lifecycle.update_apply"), Update),
    (Node("lifecycle.update_postapply"), Update),
    (Relationship("update"), Update),
];

/// When calor runs a node's operation, or a relationship's, by itself.
pub(super) fn occasion_of(operation: &str, is_of_link: bool) -> Option<Occasion> {
    let name = operation.strip_prefix("cloudify.interfaces.")?;
    let is_it = |stage: &Stage| match *stage {
        Node(own) => !is_of_link && name == own,
        Relationship(own) => {
            is_of_link && name.strip_prefix("relationship_lifecycle.") == Some(own)
        }
    };
    STAGES.iter().find(|(stage, _)| is_it(stage)).map(|(_, occasion)| *occasion)
}

/// Whether a script among these takes a change in place of the install operations.
pub(super) fn can_update(operations: &InterfaceOperations, is_of_link: bool) -> bool {
    operations.iter().any(|(name, operation)| {
        occasion_of(name, is_of_link) == Some(Update) && scripts::Runner::of(operation).is_some()
    })
}

impl<'a> Layout<'a> {
    pub(super) fn chain(&mut self, instance: usize, purpose: Purpose) {
        self.begin(instance);
        let node = self.node(instance);
        if !openstack::makes_something(node) && !utilities::makes_something(node) {
            self.push_marker(instance);
        }
        for (stage, occasion) in STAGES {
            for task in self.tasks(instance, *stage, *occasion) {
                self.dispatch(task, purpose);
            }
            if let Node(name) = stage {
                let chain = &mut self.chains[instance];
                chain.reached.push((name, chain.tail.clone()));
            }
        }
    }

    /// Each link of an instance, in the order written.
    pub(super) fn links(&self, instance: usize) -> impl Iterator<Item = Link<'a>> + use<'a> {
        let instances = self.instances;
        let written = self.node(instance).relationships.iter().zip(&instances[instance].links);
        written.flat_map(|(relationship, targets)| {
            targets.iter().map(move |target| Link {
                relationship,
                target: *target,
                is_target_side: false,
            })
        })
    }

    fn begin(&mut self, instance: usize) {
        let mut chain = Chain::default();
        for link in self.links(instance) {
            let target = &self.chains[link.target];
            let awaited = link.relationship.awaited_operation().and_then(|operation| {
                target
                    .reached
                    .iter()
                    .find(|(name, _)| name.strip_prefix("lifecycle.") == Some(operation))
            });
            chain.tail.extend(awaited.map_or(&target.tail, |(_, tail)| tail));
            if self.instances[instance].host.is_none() || link.relationship.is_containment() {
                chain.machines.extend(target.machines.iter().cloned());
            }
        }
        chain.machines.sort_by_key(|(server, _)| *server);
        chain.machines.dedup_by_key(|(server, _)| *server);
        self.chains.push(chain);
    }

    fn tasks(&self, instance: usize, stage: Stage, occasion: Occasion) -> Vec<Task<'a>> {
        let task = |(name, operation): (&'a calor_model::Name, _), place, link| Task {
            name,
            operation,
            place,
            instance,
            link,
            occasion,
        };
        let key = match stage {
            Node(name) => {
                let found = self
                    .node(instance)
                    .operations
                    .get_key_value(&*format!("cloudify.interfaces.{name}"));
                return Vec::from_iter(found.map(|found| task(found, self.place(instance), None)));
            }
            Relationship(name) => format!("cloudify.interfaces.relationship_lifecycle.{name}"),
        };
        let mut tasks = Vec::new();
        for link in self.links(instance) {
            let place = EvaluationSite::Link {
                source: self.instances.party(instance),
                target: self.instances.party(link.target),
            };
            let sides = [
                (&link.relationship.source_operations, false),
                (&link.relationship.target_operations, true),
            ];
            for (operations, is_target_side) in sides {
                let link = Some(Link { is_target_side, ..link });
                tasks.extend(operations.get_key_value(&*key).map(|found| task(found, place, link)));
            }
        }
        tasks
    }

    fn dispatch(&mut self, task: Task<'a>, purpose: Purpose) {
        let implementation = &task.operation.implementation;
        if let Some(runner) = scripts::Runner::of(task.operation) {
            self.script(task, runner, purpose);
        } else if task.occasion == Update {
            // It is warned of with the other operations that never run.
        } else if implementation.starts_with("diamond.") {
            let message = format!(
                "node `{}` is not monitored, as calor does not run Diamond",
                self.node(task.instance).name
            );
            self.lowering.report.warn(
                &self.node(task.instance).span,
                message,
                "the rest of the node is installed",
            );
        } else if implementation.starts_with("openstack.") {
            self.openstack(task);
        } else if !self.utility(task) {
            self.refuse(task, "calor runs scripts, fabric tasks, and the OpenStack, key and cloud-config operations; use one of those");
        }
    }
}
