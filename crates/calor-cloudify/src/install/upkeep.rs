//! What a change does beyond the step that it is made to: what is redone along with an instance,
//! which operations leave a change to `update`, and which instances take turns.

use calor_model::{Ground, Upkeep};

use super::workflow::can_update;
use super::{Layout, Link, Occasion, Task};

impl Layout<'_> {
    /// One for each step.
    pub(super) fn upkeep(&mut self) -> Vec<Upkeep> {
        let member = |instance: usize| {
            let (axis, _, number) =
                self.instances.axes(instance).find(|(_, count, _)| *count > 1)?;
            Some((axis.name(self.blueprint), number))
        };
        let members = self.graph.steps.iter().map(|step| step.instance.and_then(member));
        let mut all: Vec<_> =
            members.map(|member| Upkeep { member, ..Upkeep::default() }).collect();
        let names =
            |steps: Vec<usize>| steps.into_iter().map(|it| self.graph.steps[it].name.clone());
        for (chain, mut carried) in self.chains.iter().zip(self.carried()) {
            carried.sort_unstable();
            carried.dedup();
            chain.own.inspect(|own| all[*own].carries = names(carried).collect());
            for (at, (step, task)) in chain.scripts.iter().enumerate() {
                all[*step].is_unlisted = task.occasion == Occasion::Update;
                all[*step].ignores_changes = task.occasion == Occasion::Install
                    && (can_update(&self.node(task.instance).operations, false)
                        || task.link.is_some_and(link_can_update));
                // An operation that is replaced by name takes its node's later ones along.
                if task.occasion == Occasion::Install && task.link.is_none() {
                    let later = chain.scripts[at + 1..]
                        .iter()
                        .filter(|it| it.1.occasion == Occasion::Install);
                    all[*step].carries = names(later.map(|it| it.0).collect()).collect();
                }
            }
        }
        for instance in 0..self.chains.len() {
            let ground = self.ground(instance);
            self.chains[instance].own.inspect(|own| all[*own].ground = ground);
        }
        all
    }

    /// Something in the cloud has none, as its properties say where it is.
    fn ground(&mut self, instance: usize) -> Option<Ground> {
        let instances = self.instances;
        self.markers.contains(&instances[instance].name).then(|| {
            let is_host = instances[instance].host == Some(instance);
            let address = is_host.then(|| self.property(instance, "ip"));
            Ground {
                container: instances[instance].container.map(|it| instances[it].name.clone()),
                host: address
                    .filter(|it| it.as_str().is_some_and(|it| !it.is_empty()))
                    .unwrap_or_default(),
            }
        })
    }

    /// The install scripts laid out so far whose changes an update operation takes. A relationship
    /// with one of its own keeps its changes from the node's.
    pub(super) fn updated_by(&self, update: Task) -> Vec<usize> {
        let is_taken = |task: &Task| match (update.link, task.link) {
            (Some(own), Some(link)) => {
                own.target == link.target && std::ptr::eq(own.relationship, link.relationship)
            }
            (Some(_), None) => false,
            (None, link) => !link.is_some_and(link_can_update),
        };
        let scripts = self.chains[update.instance].scripts.iter();
        scripts
            .filter(|(_, it)| it.occasion == Occasion::Install && is_taken(it))
            .map(|it| it.0)
            .collect()
    }

    /// For each instance, what Cloudify's heal redoes: its scripts, the instances that it contains,
    /// and the making of others' links to any of these.
    fn carried(&self) -> Vec<Vec<usize>> {
        let mut carried = vec![Vec::new(); self.chains.len()];
        // Whatever is contained in an instance, or linked to it, comes after it.
        for (instance, chain) in self.chains.iter().enumerate().rev() {
            let Some(own) = chain.own else { continue };
            for (step, task) in chain.scripts.iter().filter(|(step, _)| *step > own) {
                carried[instance].push(*step);
                task.link
                    .filter(|_| task.is_linking())
                    .inspect(|link| carried[link.target].push(*step));
            }
            if let Some(container) = self.instances[instance].container {
                // Something in the cloud may outlast its container, and then so does its software.
                let inside =
                    if chain.id.is_some() { Vec::new() } else { carried[instance].clone() };
                carried[container].extend(inside.into_iter().chain([own]));
            }
        }
        carried
    }
}

fn link_can_update(Link { relationship, .. }: Link) -> bool {
    can_update(&relationship.source_operations, true)
        || can_update(&relationship.target_operations, true)
}
