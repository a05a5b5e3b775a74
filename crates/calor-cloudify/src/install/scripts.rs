//! Scripts and fabric tasks, as `Calor::Operation` resources.
//!
//! An operation runs again when one of its properties changes. What it only needs in order to run,
//! such as its login and the runtime properties so far, is a late input and never compared.

use calor_model::{Expr, Resource, Value};

use super::context::{login, party, properties, relationships};
use super::graph::{Layer, Sight};
use super::python::missing_module;
use super::{Layout, Link, Occasion, Task, look, resource};
use crate::Purpose;
use crate::blueprint::InterfaceOperation;
use crate::functions::{
    Lowering, apply, attribute, failing, first_set, id_of, joined, lazy, list, literal, map,
    of_stack, overlay,
};

/// A script that says one of these may ask for any file beside the blueprint.
const FETCHES: [&str; 6] = [
    "download_resource",
    "download-resource",
    "download_directory",
    "download-directory",
    "get_resource",
    "get-resource",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Runner {
    Script,
    FabricScript,
    FabricCommands,
    FabricTask,
    FabricModuleTask,
}

impl Runner {
    pub(super) fn of(operation: &InterfaceOperation) -> Option<Self> {
        Some(match operation.implementation.as_str() {
            _ if operation.is_script => Self::Script,
            "script.script_runner.tasks.run" => Self::Script,
            "fabric.fabric_plugin.tasks.run_script" => Self::FabricScript,
            "fabric.fabric_plugin.tasks.run_commands" => Self::FabricCommands,
            "fabric.fabric_plugin.tasks.run_task" => Self::FabricTask,
            "fabric.fabric_plugin.tasks.run_module_task" => Self::FabricModuleTask,
            _ => return None,
        })
    }

    fn name(self, operation: &InterfaceOperation) -> &'static str {
        match self {
            Self::Script if operation.runs_on_host => "host script",
            Self::Script => "local script",
            Self::FabricScript => "fabric script",
            Self::FabricCommands => "fabric commands",
            Self::FabricTask | Self::FabricModuleTask => "fabric task",
        }
    }
}

/// One script's step, before its values are lowered.
struct Script<'a> {
    task: Task<'a>,
    runner: Runner,
    path: Value,
    text: Value,
    obstacle: Option<String>,
    host: Option<usize>,
    /// Each instance that it acts on, with its role and, if it may read them, its links.
    parties: Vec<(&'static str, usize, Option<Vec<Link<'a>>>)>,
    machines: Expr,
    after: Expr,
    /// The late input by which it finds the blueprint's files.
    folder: Option<(&'static str, Expr)>,
    /// For an update operation, the install scripts whose changes it takes.
    installs: Vec<usize>,
    /// Inputs that were given with a request.
    given: Value,
}

impl<'a> Layout<'a> {
    pub(super) fn script(&mut self, task: Task<'a>, runner: Runner, purpose: Purpose) {
        let mut script = self.prepare(task, runner, purpose);
        let folder = fetches(runner, &script.text).then(|| self.folder());
        script.folder = folder.map(|step| ("folder", id_of(&self.graph.steps[step].name)));
        let parties: Vec<_> = script.parties.iter().map(|(role, it, _)| (*role, *it)).collect();
        let (step, name) = self.push_task(task, |lowering, step| script.build(lowering, step));
        self.graph.steps[step].requires.extend(folder);

        let chain = &mut self.chains[task.instance];
        chain.scripts.push((step, task));
        let run = attribute(&name, &["run"]);
        match task.occasion {
            // It has no run of its own, so links come and go without disturbing one another.
            Occasion::Install if task.is_linking() => {
                chain.last_run =
                    Some(first_set([run].into_iter().chain(chain.last_own_run.clone()).collect()));
            }
            Occasion::Install => {
                (chain.last_run, chain.last_own_run) = (Some(run.clone()), Some(run))
            }
            Occasion::Uninstall if chain.own.is_none() => {
                self.graph.outlasting.entry(task.instance).or_default().push(step);
            }
            _ => {}
        }
        for (role, instance) in parties.into_iter().filter(|_| !task.is_uninstall()) {
            let path: &[_] = match role {
                "node" => &["written", "node"],
                "source" => &["written", "source"],
                _ => &["written", "target"],
            };
            self.graph.write(instance, step, Layer::Written(path));
        }
    }

    /// A step that is in no chain, and brings the blueprint's files along itself.
    pub(super) fn requested_script(
        &mut self,
        task: Task<'a>,
        runner: Runner,
        given: Value,
    ) -> usize {
        let script = self.prepare(task, runner, Purpose::Deploy);
        let folder =
            fetches(runner, &script.text).then(|| ("files", sealed_folder(&self.lowering)));
        let script = Script { folder, given, ..script };
        let tail = self.chains[task.instance].tail.clone();
        let (step, _) = self.push_task(task, |lowering, step| script.build(lowering, step));
        self.chains[task.instance].tail = tail;
        step
    }

    fn prepare(&mut self, task: Task<'a>, runner: Runner, purpose: Purpose) -> Script<'a> {
        let (path, text) = self.script_file(task, runner);
        let executing =
            task.link.filter(|link| link.is_target_side).map_or(task.instance, |link| link.target);
        let host = self.instances[executing].host;
        let is_on_host = runner == Runner::Script && task.operation.runs_on_host;
        let obstacle = self.obstacle(task, host.filter(|_| is_on_host), &text, purpose);
        let roles = match task.link {
            None => vec![("node", task.instance)],
            Some(link) => vec![("source", task.instance), ("target", link.target)],
        };
        // Links are many, so they are described only to a script that may ask for them.
        let says = |word| text.as_str().is_some_and(|text| text.contains(word));
        let reads_links = says("relationships")
            || says("capabilities")
            || (fetches(runner, &text) && self.lowering.files.mention_links());
        let parties = (roles.iter())
            .map(|(role, it)| (*role, *it, reads_links.then(|| self.links(*it).collect())))
            .collect();

        let machines = list(self.chains[executing].machines.iter().map(|(_, it)| it.clone()));
        let chains = roles.iter().map(|(_, instance)| &self.chains[*instance]);
        let earlier = chains.flat_map(|chain| [&chain.id, &chain.last_run]).flatten().cloned();
        let after = apply(list(earlier.chain([machines.clone()])), |all| {
            Ok(Value::list(all.items().iter().filter(|it| !it.is_null()).cloned()))
        });
        let installs = match task.occasion {
            Occasion::Update => self.updated_by(task),
            _ => Vec::new(),
        };
        let (after, folder, given) = (after.unwrap_or_else(failing), None, Value::NULL);
        Script {
            task,
            runner,
            path,
            text,
            obstacle,
            host,
            parties,
            machines,
            after,
            folder,
            installs,
            given,
        }
    }

    /// The script's path and its text. Either is null if there is none.
    pub(super) fn script_file(&mut self, task: Task, runner: Runner) -> (Value, Value) {
        let InterfaceOperation { implementation, is_script, span, .. } = task.operation;
        let key = match runner {
            Runner::Script if *is_script && implementation.contains('\n') => {
                return (Value::NULL, implementation.as_str().into());
            }
            Runner::Script | Runner::FabricScript => "script_path",
            Runner::FabricTask => "tasks_file",
            Runner::FabricCommands | Runner::FabricModuleTask => return Default::default(),
        };
        let path = if *is_script { implementation.as_str().into() } else { self.input(task, key) };
        let span = task
            .operation
            .inputs
            .get(key)
            .map(|it| it.span())
            .filter(|it| !crate::blueprint::builtin::holds(it))
            .unwrap_or(span);
        let text = match path.as_str().map(|path| self.lowering.files.text(path, span)) {
            Some(Ok(text)) => text.into(),
            Some(Err(error)) => {
                self.lowering.report.add(*error);
                Value::unknown()
            }
            None if path.is_unknown() => Value::unknown(),
            None => {
                self.refuse(task, &format!("give it the input `{key}`"));
                Value::unknown()
            }
        };
        (path, text)
    }

    /// Why the operation can only be simulated, if that is so.
    fn obstacle(
        &mut self,
        task: Task,
        host: Option<usize>,
        script: &Value,
        purpose: Purpose,
    ) -> Option<String> {
        let is_windows =
            host.is_some_and(|host| self.property(host, "os_family").as_str() == Some("windows"));
        let missing = script.as_str().into_iter().flat_map(str::lines).find_map(missing_module);
        let why = match missing {
            _ if is_windows => "its host runs Windows, and calor logs in only over SSH".to_owned(),
            Some(module) => format!("it imports `{module}`, which calor does not supply"),
            None => return None,
        };
        let message = format!(
            "calor cannot run `{}` of node `{}`: {why}",
            task.name,
            self.node(task.instance).name
        );
        if purpose == Purpose::Validate {
            self.lowering.report.warn(
                &task.operation.span,
                &message,
                "rewrite it as a shell script that uses `ctx`",
            );
        }
        Some(message)
    }

    fn folder(&mut self) -> usize {
        if let Some(step) = self.folder {
            return step;
        }
        self.lowering.files.needs_folder.set(true);
        let step = self.push_apart("files", Vec::new(), |lowering, _| Resource {
            late_inputs: Some(map([("files", sealed_folder(lowering))])),
            ..resource("Calor::Files", literal(Value::NULL))
        });
        *self.folder.insert(step)
    }
}

impl Script<'_> {
    fn build(self, lowering: &mut Lowering, step: usize) -> Resource {
        let Some(reading) = &lowering.reading else { return resource("", literal(Value::NULL)) };
        let task = self.task;
        let (instance, address) =
            (&reading.instances[task.instance], &reading.graph.steps[step].address);
        let runs_at = match task.occasion {
            Occasion::Install => "install",
            Occasion::Update => "update",
            Occasion::Uninstall => "uninstall",
            Occasion::Request => "request",
        };
        let mut compared = vec![
            ("id", joined([instance.id.clone(), literal(format!(":{address}"))])),
            ("operation", literal(task.name)),
            ("runner", literal(self.runner.name(task.operation))),
            ("runs_at", literal(runs_at)),
            ("script_path", literal(self.path.clone())),
            ("obstacle", literal(self.obstacle.clone())),
        ];
        let is_compared = matches!(task.occasion, Occasion::Install | Occasion::Update);
        if !is_compared {
            look(lowering, Sight::WhateverRan);
        }
        let (mut late_inputs, mut causes) =
            (Vec::new(), vec![("script", literal(self.text.clone()))]);
        let mut present = Vec::new();
        for (name, lower) in
            [("properties", Self::properties as fn(&_, &mut _) -> _), ("inputs", Self::inputs)]
        {
            match lowering.deferring(|lowering| lower(&self, lowering)) {
                (deferred, true) if is_compared => {
                    present.push((name, deferred));
                    causes.push((name, lower(&self, lowering)));
                }
                (value, _) => causes.push((name, value)),
            }
        }
        let describe = |lowering: &mut Lowering,
                        (role, instance, links): &(_, _, Option<Vec<_>>)| {
            let links = links.as_ref().map(|links| relationships(lowering, links));
            (*role, party(lowering, *instance, links))
        };
        let (parties, _) = lowering.deferring(|lowering| {
            map(self.parties.iter().map(|it| describe(lowering, it)).collect::<Vec<(&str, _)>>())
        });
        let side = task.link.map(|link| if link.is_target_side { "target" } else { "source" });
        late_inputs.extend([
            ("present", map(present)),
            ("parties", parties),
            ("side", literal(side)),
            ("login", login(lowering, self.host)),
            ("machines", self.machines),
            ("settings", literal(task.operation.settings.clone())),
            ("deployment", of_stack(|stack| stack.name)),
            ("blueprint", literal(lowering.blueprint_id())),
        ]);
        late_inputs.extend(self.folder);
        match task.occasion {
            Occasion::Install => {
                causes.push(("after", self.after));
                lowering
                    .reading
                    .iter_mut()
                    .for_each(|it| _ = it.graph.causes.insert(step, causes.clone()));
            }
            Occasion::Update => causes.push(("changes", changes(lowering, &self.installs))),
            Occasion::Uninstall | Occasion::Request => {}
        }
        if is_compared { &mut compared } else { &mut late_inputs }.extend(causes);
        compared.retain(|(_, value)| !value.constant().is_some_and(Value::is_null));
        Resource {
            late_inputs: Some(map(late_inputs)),
            ..resource("Calor::Operation", map(compared))
        }
    }

    fn properties(&self, lowering: &mut Lowering) -> Expr {
        map(self
            .parties
            .iter()
            .map(|(role, it, _)| (*role, properties(lowering, *it)))
            .collect::<Vec<_>>())
    }

    fn inputs(&self, lowering: &mut Lowering) -> Expr {
        let (own, given) =
            (lowering.lower(&self.task.operation.inputs, self.task.place), self.given.clone());
        match given.is_null() {
            true => own,
            false => apply(own, move |own| Ok(overlay([own.clone(), given.clone()])))
                .unwrap_or_else(failing),
        }
    }
}

pub(super) fn fetches(runner: Runner, script: &Value) -> bool {
    let says = |word| script.as_str().is_some_and(|text| text.contains(word));
    FETCHES.into_iter().any(says) || runner == Runner::FabricModuleTask
}

/// The folder may hold anything, an inputs file included.
fn sealed_folder(lowering: &Lowering) -> Expr {
    literal(Value::from(calor_model::python::dumps(&lowering.files.folder())).into_secret())
}

/// What these install scripts would now be given otherwise than when they ran, if anything.
fn changes(lowering: &Lowering, installs: &[usize]) -> Expr {
    let graphs = lowering.reading.iter().map(|reading| &reading.graph);
    let found = graphs.flat_map(|graph| {
        installs.iter().filter_map(|step| Some((&graph.steps[*step].name, graph.causes.get(step)?)))
    });
    let (names, wanted): (Vec<_>, Vec<_>) =
        found.map(|(name, causes)| (name.clone(), map(causes.iter().cloned()))).unzip();
    lazy(&Default::default(), wanted, move |scope, wanted| {
        let mut changes = calor_model::Map::new();
        for (name, wanted) in names.iter().zip(wanted) {
            let (recorded, wanted) = (scope.recorded_properties(name), wanted.evaluate(scope)?);
            let differs = |(key, value): &(&calor_model::Name, &Value)| {
                !recorded.is_null() && recorded[key] != **value
            };
            for (key, value) in wanted.entries().iter().filter(differs) {
                // A node's operations all have the same properties.
                let is_of_node = &**key == "properties" && value.get("node").is_some();
                let label = if is_of_node { key.clone() } else { format!("{name}.{key}").into() };
                changes.insert(label, value.clone());
            }
        }
        Ok(if changes.is_empty() { Value::NULL } else { changes.into() })
    })
}
