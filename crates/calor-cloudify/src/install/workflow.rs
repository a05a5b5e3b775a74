//! The order of an instance's operations, and who carries each out.

use self::Stage::{Node, Relationship};
use super::{Chain, Layout, Link, Task, openstack, scripts, utilities};
use crate::Purpose;
use crate::functions::EvaluationSite;

#[derive(Clone, Copy)]
enum Stage {
    Node(&'static str),
    /// The operation of each relationship, in the order written.
    Relationship(&'static str),
}

const INSTALL: bool = false;
const UNINSTALL: bool = true;

/// Forwards, the install operations are in Cloudify's order; backwards, the uninstall ones are.
/// `delete` stands before `create` so that it runs even after a `create` that failed.
const STAGES: &[(Stage, bool)] = &[
    (Node("validation.create"), INSTALL),
    (Node("lifecycle.postdelete"), UNINSTALL),
    (Node("lifecycle.precreate"), INSTALL),
    (Node("lifecycle.delete"), UNINSTALL),
    (Node("lifecycle.create"), INSTALL),
    (Relationship("preconfigure"), INSTALL),
    (Node("lifecycle.configure"), INSTALL),
    (Relationship("postconfigure"), INSTALL),
    (Node("lifecycle.start"), INSTALL),
    (Node("host.get_state"), INSTALL),
    (Node("monitoring_agent.install"), INSTALL),
    (Node("monitoring_agent.start"), INSTALL),
    (Node("lifecycle.poststart"), INSTALL),
    (Node("monitoring.start"), INSTALL),
    (Relationship("establish"), INSTALL),
    (Relationship("unlink"), UNINSTALL),
    (Node("lifecycle.stop"), UNINSTALL),
    (Node("monitoring_agent.uninstall"), UNINSTALL),
    (Node("monitoring_agent.stop"), UNINSTALL),
    (Node("lifecycle.prestop"), UNINSTALL),
    (Node("monitoring.stop"), UNINSTALL),
    (Node("validation.delete"), UNINSTALL),
];

impl<'a> Layout<'a> {
    pub(super) fn chain(&mut self, instance: usize, purpose: Purpose) {
        self.begin(instance);
        let node = self.node(instance);
        if !openstack::makes_something(node) && !utilities::makes_something(node) {
            self.push_marker(instance);
        }
        for (stage, is_uninstall) in STAGES {
            for task in self.tasks(instance, *stage, *is_uninstall) {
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

    fn tasks(&self, instance: usize, stage: Stage, is_uninstall: bool) -> Vec<Task<'a>> {
        let task = |(name, operation): (&'a calor_model::Name, _), place, link| Task {
            name,
            operation,
            place,
            instance,
            link,
            is_uninstall,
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
