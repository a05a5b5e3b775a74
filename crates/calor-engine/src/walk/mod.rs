//! The one scheduler. It visits every resource of the tree after those that it depends on, as
//! many at once as are ready, and leaves what to do with each to a [`Pass`].
//!
//! A module instance is expanded when its inputs are known, and counts as one node to its
//! siblings. A finished node wakes its dependants directly, so the cost is linear in nodes and edges.

mod confined;
mod evaluate;
mod expand;
mod inquire;
mod member_secrets;
mod misdirections;
mod nest;
mod open;
mod outputs;
mod pass;
mod peers;
mod report;
mod respelling;
mod scope;
mod tree;
mod turns;
mod waits;

pub use self::inquire::Outlined;
use std::collections::{HashSet, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use calor_model::{Address, Diagnostic, DiagnosticKind, Program, Value};
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

pub(crate) use pass::Pass;
pub(crate) use report::Report;
pub(crate) use tree::Tree;
pub(crate) use waits::Waits;

use self::confined::Confined;
use self::evaluate::{Evaluated, Opening};
use self::tree::{Instance, InstanceId, State};
use crate::context::Context;
use crate::places::locate;
use crate::site::{Closing, NodeId, Parent, Site, View};
use calor_core::{Failure, ResourceType};

const STEPS_BETWEEN_YIELDS: usize = 256;

pub(crate) async fn walk(
    context: Arc<Context>,
    program: &Program,
    waits: Waits,
    pass: &dyn Pass,
) -> Tree {
    let confined = Confined::new(&context, pass);
    let mut walk = Walk {
        tree: Tree::new(context.clone()),
        pass: confined.as_ref().map_or(pass, |confined| confined),
        waits,
        ready: VecDeque::new(),
        tasks: FuturesUnordered::new(),
        introduced: HashSet::new(),
        outputs_checked: HashSet::new(),
    };
    walk.report(None, program.diagnostics.clone());
    walk.report(None, walk.tree.count_top(&program.root).into_iter().collect());
    walk.add_instance(walk.tree.top_instance(program));
    walk.run().await;
    walk.tree
}

struct Walk<'a> {
    tree: Tree,
    pass: &'a dyn Pass,
    waits: Waits,
    ready: VecDeque<Step>,
    tasks: FuturesUnordered<BoxFuture<'a, Done>>,
    /// Modules, by their place in memory, whose own diagnostics are reported.
    introduced: HashSet<usize>,
    outputs_checked: HashSet<usize>,
}

#[derive(Clone, Copy)]
enum Step {
    Start(NodeId),
    Close(InstanceId),
}

/// How a task ended.
enum Done {
    Read(Step, Box<Site>, Result<(), Failure>),
    Leaf(NodeId, Arc<dyn ResourceType>, Option<View>),
    Opened(Box<Opening>, Option<Parent>),
    Batch(InstanceId, usize),
    Closed(NodeId),
}

impl<'a> Walk<'a> {
    async fn run(&mut self) {
        let mut steps = 0_usize;
        loop {
            while let Some(step) = self.ready.pop_front().filter(|_| !self.pass.is_halted()) {
                match step {
                    Step::Start(node) => self.start(node),
                    Step::Close(instance) => self.close(instance),
                }
                steps += 1;
                if steps.is_multiple_of(STEPS_BETWEEN_YIELDS) {
                    self.pass.yield_now().await;
                }
            }
            match self.tasks.next().await {
                Some(done) => self.take(done),
                None if self.pass.is_halted() => return,
                None => {
                    self.ready.extend(self.waits.give_up().into_iter().map(Step::Start));
                    if self.ready.is_empty() {
                        return;
                    }
                }
            }
        }
    }

    fn start(&mut self, node: NodeId) {
        if matches!(self.tree.nodes[node].state, State::Absent) {
            return self.finish(node);
        }
        if self.waits.park(self.tree.address(node), node) {
            return;
        }
        if self.tree.context.journal.is_some() {
            let after = self.tree.nodes[node].after.clone();
            self.tree.context.relay.begin(self.tree.address(node), after);
        }
        let (site, evaluated, mut diagnostics) = self.tree.evaluate(node);
        if self.read_wanted(Step::Start(node), &site) {
            return;
        }
        if matches!(evaluated, Evaluated::Unimplemented(_)) && !self.pass.accepts_unimplemented() {
            let message = format!("calor cannot make `{}` resources yet", site.implementation);
            let error = Diagnostic::error(&self.tree.resource(node).1.type_span, message);
            diagnostics.push(error.with_kind(DiagnosticKind::UnimplementedType));
        }
        let has_failed = diagnostics.iter().any(Diagnostic::is_error);
        self.report(Some(&site), diagnostics);
        let pass = self.pass;
        match evaluated {
            _ if pass.is_halted() => {}
            Evaluated::Leaf(leaf) if has_failed => {
                let view = View {
                    record: None,
                    reference: Value::unknown(),
                    predicted: None,
                    changed: true,
                };
                self.take(Done::Leaf(node, leaf.kind, Some(view)));
            }
            Evaluated::Leaf(leaf) => {
                let kind = leaf.kind.clone();
                self.spawn(pass.leaf(leaf).map(move |view| Done::Leaf(node, kind, view)));
            }
            Evaluated::Module(mut opening) => {
                let context = self.tree.context.clone();
                self.spawn(async move {
                    if let Err(failure) = Box::pin(locate(&context, &mut opening.module)).await {
                        let failure = context.scrub_failure(&Value::NULL, failure);
                        pass.report(Some(&opening.module.site), failure.at(&opening.placed_at));
                        return Done::Opened(opening, None);
                    }
                    respelling::respell(&context, &opening.module);
                    let record = pass.open(&opening.module).await;
                    Done::Opened(opening, record)
                })
            }
            Evaluated::Unimplemented(schema) => {
                self.tree.nodes[node].state = State::Unimplemented(schema);
                self.finish(node);
            }
            Evaluated::Unknown => self.finish(node),
        }
    }

    fn close(&mut self, id: InstanceId) {
        let instance = &self.tree.instances[id];
        let module = instance.owner.as_deref().cloned();
        if instance.group.is_none()
            && self.outputs_checked.insert(Arc::as_ptr(&instance.module).addr())
        {
            self.report(None, self.tree.check_outputs(id));
        }
        let Some(module) = module else { return };
        let reference = self.tree.scope(id).own_reference();
        if self.read_wanted(Step::Close(id), &module.site) {
            return;
        }
        let node = module.site.node;
        let changed = self.tree.members(id).any(|member| self.tree.nodes[member].changed);
        self.tree.nodes[node].changed = changed;
        self.tree.nodes[node].state = State::Module { instance: id, reference: reference.clone() };
        let instance = &self.tree.instances[id];
        let temporary =
            instance.group.as_ref().map(|group| group.temporary.clone()).unwrap_or_default();
        let closing = Closing { module, record: instance.record, reference, changed, temporary };
        self.spawn(self.pass.close(closing).map(move |()| Done::Closed(node)));
    }

    fn take(&mut self, done: Done) {
        match done {
            Done::Read(step, _, Ok(())) => self.ready.push_back(step),
            Done::Read(_, site, Err(failure)) => {
                self.report(Some(&site), vec![failure.at(&site.span)]);
                self.finish(site.node);
            }
            Done::Leaf(node, kind, view) => {
                if self.tree.context.journal.is_some() {
                    self.tree.nodes[node].after =
                        self.tree.context.relay.end(self.tree.address(node));
                }
                if let Some(view) = view {
                    self.tree.nodes[node].changed = view.changed;
                    self.tree.nodes[node].state = State::Leaf(kind, view);
                }
                self.finish(node);
            }
            Done::Opened(opening, record) => {
                let site = opening.module.site.clone();
                match record.map(|record| self.tree.inner_instance(*opening, record, self.pass)) {
                    Some(Ok(instance)) => self.add_instance(instance),
                    refused => {
                        self.report(Some(&site), refused.and_then(Result::err).unwrap_or_default());
                        self.finish(site.node);
                    }
                }
            }
            Done::Batch(instance, number) => {
                let Some(group) = &mut self.tree.instances[instance].group else { return };
                let members = group.batches[number].clone();
                group.running = members.len();
                let after = self.last_in(instance);
                members.into_iter().for_each(|member| self.wake(member, after.as_ref()));
            }
            Done::Closed(node) => self.finish(node),
        }
    }

    fn add_instance(&mut self, instance: Instance) {
        if instance.group.is_none() && self.introduced.insert(Arc::as_ptr(&instance.module).addr())
        {
            self.report(None, instance.module.diagnostics.clone());
        }
        let (id, diagnostics) = self.tree.add_instance(instance);
        self.report(self.tree.instances[id].owner.as_ref().map(|owner| &owner.site), diagnostics);
        let (members, after) = (self.tree.members(id), self.last_in(id));
        members.clone().for_each(|member| self.follow(member, after.as_ref()));
        if members.is_empty() {
            self.ready.push_back(Step::Close(id));
        }
        self.ready
            .extend(members.filter(|node| self.tree.nodes[*node].waiting == 0).map(Step::Start));
    }

    fn finish(&mut self, node: NodeId) {
        let after = self.tree.nodes[node].after.clone();
        for dependant in std::mem::take(&mut self.tree.nodes[node].dependants) {
            self.wake(dependant, after.as_ref());
        }
        for parked in self.waits.finished(self.tree.address(node)) {
            self.follow(parked, after.as_ref());
            self.ready.push_back(Step::Start(parked));
        }
        let id = self.tree.nodes[node].instance;
        if let Some(owner) = self.tree.instances[id].owner.as_ref().map(|owner| owner.site.node) {
            self.follow(owner, after.as_ref());
        }
        self.tree.instances[id].unfinished -= 1;
        if self.tree.instances[id].unfinished == 0 {
            self.ready.push_back(Step::Close(id));
        }
        if let Some(number) = self.tree.nodes[node].batch {
            self.finish_in_batch(id, number);
        }
    }

    fn finish_in_batch(&mut self, id: InstanceId, number: usize) {
        let Instance { group: Some(group), record, .. } = &mut self.tree.instances[id] else {
            return;
        };
        group.running -= 1;
        if group.running > 0 || number + 1 == group.batches.len() || self.pass.is_halted() {
            return;
        }
        let (record, members, pause) = (*record, group.batches[number].clone(), group.pause);
        let pause = if members.iter().any(|member| self.tree.nodes[*member].changed) {
            pause
        } else {
            Duration::ZERO
        };
        let names = members.iter().map(|member| self.tree.resource(*member).0.clone()).collect();
        self.spawn(
            self.pass
                .between_batches(record, names, pause)
                .map(move |()| Done::Batch(id, number + 1)),
        );
    }

    /// The work that ended last inside a module or, until any has, before it.
    fn last_in(&self, id: InstanceId) -> Option<Address> {
        self.tree.nodes[self.tree.instances[id].owner.as_ref()?.site.node].after.clone()
    }

    fn follow(&mut self, node: NodeId, after: Option<&Address>) {
        if after.is_some() {
            self.tree.nodes[node].after = after.cloned();
        }
    }

    fn wake(&mut self, node: NodeId, after: Option<&Address>) {
        self.follow(node, after);
        self.tree.nodes[node].waiting -= 1;
        if self.tree.nodes[node].waiting == 0 {
            self.ready.push_back(Step::Start(node));
        }
    }

    /// If the last evaluation lacked attributes, reads them and takes `step` again.
    fn read_wanted(&mut self, step: Step, site: &Site) -> bool {
        let wanted = self.tree.wanted.take();
        if wanted.is_empty() {
            return false;
        }
        let site = Box::new(site.clone());
        let read = outputs::read_attributes(self.tree.context.clone(), wanted, false);
        self.spawn(read.map(move |result| Done::Read(step, site, result)));
        true
    }

    /// Most tasks end without waiting, and so never take up room.
    fn spawn(&mut self, task: impl Future<Output = Done> + Send + 'a) {
        let mut task = task.boxed();
        match task.as_mut().now_or_never() {
            Some(done) => self.take(done),
            None => self.tasks.push(task),
        }
    }

    fn report(&self, site: Option<&Site>, diagnostics: Vec<Diagnostic>) {
        for diagnostic in diagnostics.into_iter().chain(self.tree.warnings.take()) {
            self.pass.report(site, diagnostic);
        }
    }
}
