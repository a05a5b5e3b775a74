//! Lays a deployment out as resources: one step for each operation that an install reaches.
//!
//! An instance's steps form a chain in the order of Cloudify's install workflow. The engine deletes
//! along the same chain backwards, so an uninstall operation is a step too, which does nothing
//! until it is deleted. All steps are laid out first, and only then are their values lowered, since
//! a value may read any step.

mod cloud_config;
mod context;
mod errand;
mod graph;
mod keys;
mod openstack;
mod python;
mod scripts;
mod unscheduled;
mod upkeep;
mod utilities;
mod workflow;

use std::collections::{HashMap, HashSet};

use calor_model::{Address, Diagnostic, Expr, Module, Name, Output, Resource, Span, Upkeep, Value};

pub use self::errand::{Errand, Order};
pub(crate) use self::graph::Reading;
use self::graph::{Graph, Layer, Sight, Step};
use crate::Purpose;
use crate::blueprint::{Blueprint, InterfaceOperation, Template};
use crate::functions::{EvaluationSite, Lowering, literal, preview};
use crate::instances::Instances;

#[derive(Default)]
pub(crate) struct Install {
    pub module: Module,
    /// The resources that only stand for a node.
    pub markers: HashSet<Name>,
}

/// Makes a step's resource, given its number. Its place and order are filled in afterwards.
type Build<'a> = Box<dyn FnOnce(&mut Lowering<'a>, usize) -> Resource + 'a>;

struct Layout<'a> {
    lowering: Lowering<'a>,
    blueprint: &'a Blueprint,
    instances: &'a Instances,
    graph: Graph,
    builds: Vec<Build<'a>>,
    /// Each name that is taken, with the last number that was put after it to make another.
    names: HashMap<Name, usize>,
    markers: HashSet<Name>,
    /// One for each instance up to the one that is being laid out.
    chains: Vec<Chain<'a>>,
    /// The step that holds the blueprint's folder.
    folder: Option<usize>,
}

#[derive(Default)]
struct Chain<'a> {
    /// What the next step waits for.
    tail: Vec<usize>,
    /// The tail after each lifecycle operation.
    reached: Vec<(&'static str, Vec<usize>)>,
    /// The id of its cloud resource, and what changes when that is made anew.
    id: Option<Expr>,
    /// What changes whenever its latest script runs.
    last_run: Option<Expr>,
    /// The same, as it was before any link was established.
    last_own_run: Option<Expr>,
    /// The step at the instance's own address.
    own: Option<usize>,
    /// Its scripts so far, each with its step.
    scripts: Vec<(usize, Task<'a>)>,
    /// What tells its server, or else the nearest servers that it depends on, from any other.
    machines: Vec<(usize, Expr)>,
}

/// One operation, as one instance or link runs it.
#[derive(Clone, Copy)]
struct Task<'a> {
    /// Such as `cloudify.interfaces.lifecycle.create`.
    name: &'a str,
    operation: &'a InterfaceOperation,
    place: EvaluationSite,
    /// The instance in whose chain it stands.
    instance: usize,
    link: Option<Link<'a>>,
    occasion: Occasion,
}

/// When an operation runs.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Occasion {
    Install,
    Update,
    Uninstall,
    Request,
}

#[derive(Clone, Copy)]
struct Link<'a> {
    relationship: &'a crate::blueprint::Relationship,
    target: usize,
    is_target_side: bool,
}

pub(crate) fn lay_out<'a>(
    lowering: Lowering<'a>,
    instances: &'a Instances,
    purpose: Purpose,
    errand: Option<&'a Errand>,
) -> Install {
    let (graph, builds, markers, chains, folder) = Default::default();
    let names = instances.all.iter().map(|instance| (instance.name.clone(), 1)).collect();
    let blueprint = lowering.blueprint;
    let mut layout =
        Layout { lowering, blueprint, instances, graph, builds, names, markers, chains, folder };
    (0..instances.all.len()).for_each(|instance| layout.chain(instance, purpose));
    layout.check_workflows();
    layout.check_unscheduled();
    let mut upkeep = layout.upkeep();
    if let Some(errand) = errand {
        layout.errand(errand);
    }
    let added = layout.graph.steps[upkeep.len()..].iter();
    upkeep.extend(added.map(|it| Upkeep { is_errand: it.instance.is_some(), ..Upkeep::default() }));

    let Layout { mut lowering, graph, builds, markers, .. } = layout;
    for (name, span) in std::mem::take(&mut lowering.missing_secrets) {
        if purpose == Purpose::Deploy && !graph.secrets.contains_key(&*name) {
            let hint = format!("give it with `--secret {name}=VALUE` or `--secrets FILE`");
            lowering.report.error(&span, format!("secret `{name}` has no value"), hint);
        }
    }
    lowering.reading = Some(Reading::new(instances, graph));
    let build = |(step, build): (usize, Build<'a>)| {
        look(&mut lowering, Sight::Before(step));
        build(&mut lowering, step)
    };
    let resources: Vec<Resource> = builds.into_iter().enumerate().map(build).collect();
    look(&mut lowering, Sight::Everything);
    let outputs = outputs(&mut lowering);

    let steps = lowering.reading.take().map(|reading| reading.graph.steps).unwrap_or_default();
    let place = |((step, resource), upkeep): ((&Step, Resource), Upkeep)| {
        if let Err(error) = preview(&resource.properties) {
            lowering.report.add(*error.at(&step.span).diagnostic);
        }
        let depends_on =
            step.requires.iter().map(|it| (steps[*it].name.clone(), step.span.clone())).collect();
        let (span, type_span, address) =
            (step.span.clone(), step.span.clone(), Some(step.address.clone()));
        let upkeep = Some(upkeep.into());
        (step.name.clone(), Resource { span, type_span, address, depends_on, upkeep, ..resource })
    };
    let resources = steps.iter().zip(resources).zip(upkeep).map(place).collect();
    let description = blueprint.sections.description.clone();
    Install { module: Module { description, resources, outputs, ..Module::default() }, markers }
}

impl Task<'_> {
    fn is_uninstall(self) -> bool {
        self.occasion == Occasion::Uninstall
    }

    /// Whether it makes or ends a link, once the instance is whole.
    fn is_linking(self) -> bool {
        self.link.is_some() && (self.name.ends_with(".establish") || self.is_uninstall())
    }
}

impl<'a> Layout<'a> {
    fn node(&self, instance: usize) -> &'a Template {
        &self.blueprint.nodes[self.instances[instance].node]
    }

    fn place(&self, instance: usize) -> EvaluationSite {
        EvaluationSite::Node(self.instances.party(instance))
    }

    /// One of an instance's properties, as far as it is known before anything runs.
    fn property(&mut self, instance: usize, name: &str) -> Value {
        let place = self.place(instance);
        self.node(instance)
            .properties
            .get(name)
            .map(|it| self.lowering.preview(it, place))
            .unwrap_or_default()
    }

    /// Likewise one of a task's inputs.
    fn input(&mut self, task: Task, name: &str) -> Value {
        task.operation
            .inputs
            .get(name)
            .map(|it| self.lowering.preview(it, task.place))
            .unwrap_or_default()
    }

    /// Adds a step to the end of an instance's chain. With no `path`, it has the instance's address.
    fn push(
        &mut self,
        instance: usize,
        path: &[&str],
        span: &Span,
        build: impl FnOnce(&mut Lowering<'a>, usize) -> Resource + 'a,
    ) -> (usize, Name) {
        let step = self.graph.steps.len();
        let requires = std::mem::replace(&mut self.chains[instance].tail, vec![step]);
        let own = &self.instances[instance].name;
        if path.is_empty() {
            self.chains[instance].own = Some(step);
        }
        let (name, address) = match path.split_last() {
            None => (own.clone(), Address::new(None, own)),
            Some((last, first)) => {
                let parent = first
                    .iter()
                    .fold(Address::new(None, own), |it, part| Address::new(Some(&it), part));
                self.unused_name(Some(&parent), last)
            }
        };
        self.graph.steps.push(Step {
            name: name.clone(),
            address,
            span: span.clone(),
            instance: Some(instance),
            requires,
        });
        self.builds.push(Box::new(build));
        (step, name)
    }

    /// A step for a task, named after its operation and the other end of its link.
    fn push_task(
        &mut self,
        task: Task,
        build: impl FnOnce(&mut Lowering<'a>, usize) -> Resource + 'a,
    ) -> (usize, Name) {
        let words: Vec<&str> = task.name.rsplit('.').take(2).collect();
        let mut path: Vec<&str> =
            words.into_iter().rev().filter(|word| !word.ends_with("lifecycle")).collect();
        let instances = self.instances;
        if let Some(link) = task.link {
            path.push(&instances[link.target].name);
            path.extend(link.is_target_side.then_some("target"));
        }
        // An errand lies inside the operation that it runs, which may be a step too.
        path.extend((task.occasion == Occasion::Request).then_some("run"));
        self.push(task.instance, &path, &task.operation.span, build)
    }

    /// Adds a step that belongs to no instance.
    fn push_apart(
        &mut self,
        name: &str,
        requires: Vec<usize>,
        build: impl FnOnce(&mut Lowering<'a>, usize) -> Resource + 'a,
    ) -> usize {
        let (name, address) = self.unused_name(None, name);
        self.graph.steps.push(Step {
            name,
            address,
            span: Span::default(),
            instance: None,
            requires,
        });
        self.builds.push(Box::new(build));
        self.graph.steps.len() - 1
    }

    fn unused_name(&mut self, parent: Option<&Address>, wanted: &str) -> (Name, Address) {
        let mut address = Address::new(parent, wanted);
        let plain = Name::from(address.as_str());
        let mut number = self.names.get(&plain).copied().unwrap_or(1);
        while self.names.contains_key(address.as_str()) {
            number += 1;
            address = Address::new(parent, &format!("{wanted}-{number}"));
        }
        let name = Name::from(address.as_str());
        self.names.extend([(name.clone(), 1), (plain, number)]);
        (name, address)
    }

    /// The step for an instance that is nothing in the cloud.
    fn push_marker(&mut self, instance: usize) {
        let node = self.node(instance);
        let (_, name) = self.push(instance, &[], &node.span, |_, _| {
            resource(&node.type_name, literal(Value::NULL))
        });
        self.markers.insert(name);
    }

    fn provide(&mut self, instance: usize, step: usize, values: Vec<(&'static str, Expr)>) {
        self.graph.write(instance, step, Layer::Fixed(values));
    }

    /// Refuses a task that calor cannot run.
    fn refuse(&mut self, task: Task, hint: &str) {
        let InterfaceOperation { implementation, span, .. } = task.operation;
        let (node, name) =
            (&self.node(task.instance).name, task.name.trim_start_matches("cloudify.interfaces."));
        let message =
            format!("calor cannot run `{implementation}`, the `{name}` operation of node `{node}`");
        self.lowering.report.error(span, message, hint);
    }

    fn check_workflows(&mut self) {
        let sections = &self.blueprint.sections;
        for workflow in
            sections.all("workflows").filter(|it| !crate::blueprint::builtin::holds(&it.key_span))
        {
            let mapping = workflow.value.get("mapping").unwrap_or(&workflow.value).as_str();
            let is_standard = mapping.is_some_and(|it| it.starts_with("default_workflows."));
            let message = format!("calor cannot run the workflow `{}`", workflow.key);
            let hint = "calor follows the standard `install` when it makes a stack, and `uninstall` when it deletes one";
            match &*workflow.key {
                _ if is_standard => {}
                "install" | "uninstall" => {
                    self.lowering.report.error(&workflow.key_span, message, hint)
                }
                _ => self.lowering.report.warn(&workflow.key_span, message, hint),
            }
        }
        for setting in sections.all("deployment_settings").chain(sections.all("resource_tags")) {
            let message = format!("`{}` is for a Cloudify manager, and has no effect", setting.key);
            self.lowering.report.add(Diagnostic::warning(&setting.key_span, message));
        }
    }
}

fn resource(type_name: &str, properties: Expr) -> Resource {
    Resource::new(Span::default(), type_name.into(), Span::default(), properties)
}

fn look(lowering: &mut Lowering, sight: Sight) {
    lowering.reading.iter_mut().for_each(|reading| reading.look(sight));
}

/// Capabilities are outputs too, unless an output has the same name.
fn outputs(lowering: &mut Lowering) -> indexmap::IndexMap<Name, Output> {
    let sections = &lowering.blueprint.sections;
    let capabilities =
        sections.all("capabilities").filter(|it| sections.get("outputs", &it.key).is_none());
    let output = |entry: &calor_source::Entry| {
        let value = lowering.lower(entry.value.get("value")?, EvaluationSite::Outside);
        let description = entry.value.value()["description"].as_str().map(str::to_owned);
        Some((
            entry.key.clone(),
            Output { span: entry.key_span.clone(), description, value, condition: None },
        ))
    };
    sections.all("outputs").chain(capabilities).filter_map(output).collect()
}
