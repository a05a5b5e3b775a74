//! Scripts and fabric tasks, as `Calor::Operation` resources.
//!
//! An operation runs again when one of its properties changes. What it only needs in order to run,
//! such as its login and the runtime properties so far, is a late input and never compared.

use calor_model::{Expr, Name, Resource, Value};

use super::graph::{Layer, Sight, Step};
use super::python::missing_module;
use super::{Layout, Task, look, resource};
use crate::Purpose;
use crate::blueprint::InterfaceOperation;
use crate::functions::{
    EvaluationSite, Lowering, attribute, first_set, id_of, joined, lazy, list, literal, map,
    of_stack,
};

/// A script that says one of these may ask for any file beside the blueprint.
const FETCHES: [&str; 4] =
    ["download_resource", "download-resource", "get_resource", "get-resource"];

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

impl<'a> Layout<'a> {
    pub(super) fn script(&mut self, task: Task<'a>, runner: Runner, purpose: Purpose) {
        let (path, text) = self.script_file(task, runner);
        let says = |word: &str| text.as_str().is_some_and(|text| text.contains(word));
        let executing =
            task.link.filter(|link| link.is_target_side).map_or(task.instance, |link| link.target);
        let host = self.instances[executing].host;
        let is_on_host = runner == Runner::Script && task.operation.runs_on_host;
        let obstacle = self.obstacle(task, host.filter(|_| is_on_host), &text, purpose);
        let folder = (FETCHES.into_iter().any(says) || runner == Runner::FabricModuleTask)
            .then(|| self.folder());

        let roles: Vec<(_, &'static [_], _)> = match task.link {
            None => vec![("node", &["written", "node"], task.instance)],
            Some(link) => vec![
                ("source", &["written", "source"], task.instance),
                ("target", &["written", "target"], link.target),
            ],
        };
        let chains = || roles.iter().map(|(.., instance)| &self.chains[*instance]);
        let machines =
            list(self.chains[executing].machines.iter().map(|(_, machine)| machine.clone()));
        let earlier = chains().flat_map(|chain| [&chain.id, &chain.last_run]).flatten().cloned();
        let after = list(earlier.chain([machines.clone()]));
        let links: Vec<_> = self.links(task.instance).filter(|_| says("relationships")).collect();
        let parties: Vec<_> = roles.iter().map(|(role, _, instance)| (*role, *instance)).collect();
        let folder_id = folder.map(|step| id_of(&self.graph.steps[step].name));

        let (step, name) = self.push_task(task, move |lowering, step| {
            let Some(reading) = &lowering.reading else {
                return resource("", literal(Value::NULL));
            };
            let (instance, address) =
                (&reading.instances[task.instance], &reading.graph.steps[step].address);
            let mut compared = vec![
                ("id", joined([instance.id.clone(), literal(format!(":{address}"))])),
                ("operation", literal(task.name)),
                ("runner", literal(runner.name(task.operation))),
                ("runs_at", literal(if task.is_uninstall { "uninstall" } else { "install" })),
                ("script_path", literal(path)),
                ("obstacle", literal(obstacle)),
            ];
            if task.is_uninstall {
                look(lowering, Sight::WhateverRan);
            }
            let inputs = lowering.lower(&task.operation.inputs, task.place);
            let own =
                parties.iter().map(|(role, instance)| (*role, properties(lowering, *instance)));
            let causes = [
                ("script", literal(text)),
                ("properties", map(own.collect::<Vec<_>>())),
                ("inputs", inputs),
                ("after", after),
            ];
            let related = links.iter().map(|link| {
                let lineage = Value::list(link.relationship.lineage().iter().rev().cloned());
                let target = [
                    ("properties", properties(lowering, link.target)),
                    ("party", party(lowering, link.target)),
                ];
                map(target.into_iter().chain([("type_hierarchy", literal(lineage))]))
            });
            let related = list(related.collect::<Vec<_>>());
            let parties = map(parties
                .iter()
                .map(|(role, it)| (*role, party(lowering, *it)))
                .collect::<Vec<_>>());
            let mut late_inputs = vec![
                ("parties", parties),
                ("relationships", related),
                ("login", login(lowering, host)),
                ("machines", machines),
                ("settings", literal(task.operation.settings.clone())),
                ("deployment", of_stack(|stack| stack.name)),
                ("blueprint", literal(lowering.blueprint_id())),
            ];
            late_inputs.extend(folder_id.map(|id| ("folder", id)));
            if task.is_uninstall { &mut late_inputs } else { &mut compared }.extend(causes);
            compared.retain(|(_, value)| !value.constant().is_some_and(Value::is_null));
            Resource {
                late_inputs: Some(map(late_inputs)),
                ..resource("Calor::Operation", map(compared))
            }
        });
        self.graph.steps[step].requires.extend(folder);
        if !task.is_uninstall {
            self.chains[task.instance].last_run = Some(attribute(&name, &["run"]));
            for (_, path, instance) in roles {
                self.graph.write(instance, step, Layer::Written(path));
            }
        }
    }

    /// The script's path and its text. Either is null if there is none.
    fn script_file(&mut self, task: Task, runner: Runner) -> (Value, Value) {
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
        let (name, address) = self.unused_name(None, "files");
        self.graph.steps.push(Step {
            name,
            address,
            span: Default::default(),
            instance: None,
            requires: Vec::new(),
        });
        self.builds.push(Box::new(|lowering, _| {
            // The folder may hold anything, an inputs file included.
            let sealed =
                Value::from(calor_model::python::dumps(&lowering.files.folder())).into_secret();
            Resource {
                late_inputs: Some(map([("files", literal(sealed))])),
                ..resource("Calor::Files", literal(Value::NULL))
            }
        }));
        *self.folder.insert(self.graph.steps.len() - 1)
    }
}

/// An instance's properties. One that cannot be evaluated is null, as a script may never read it.
fn properties(lowering: &mut Lowering, instance: usize) -> Expr {
    let Some(party) = lowering.reading.as_ref().map(|it| it.instances.party(instance)) else {
        return literal(Value::NULL);
    };
    let whole = lowering
        .lower(&lowering.blueprint.nodes[party.node].properties, EvaluationSite::Node(party));
    let calor_model::ExprKind::Map(entries) = whole.kind() else { return whole };
    let lenient = |value: &Expr| match value.constant() {
        Some(_) => value.clone(),
        None => lazy(value.span(), vec![value.clone()], |scope, it| {
            Ok(it[0].evaluate(scope).unwrap_or_default())
        }),
    };
    map(entries.iter().map(|entry| (entry.key.clone(), lenient(&entry.value))))
}

/// What `ctx` tells of an instance, besides its properties.
fn party(lowering: &mut Lowering, instance: usize) -> Expr {
    let Some(reading) = &mut lowering.reading else { return literal(Value::NULL) };
    let (runtime, own) = (reading.layers(instance), &reading.instances[instance]);
    let node = &lowering.blueprint.nodes[own.node];
    map([
        ("id", own.id.clone()),
        ("index", literal(own.index)),
        ("name", literal(node.name.clone())),
        ("type_hierarchy", literal(Value::list(node.lineage().iter().rev().cloned()))),
        ("runtime", runtime),
        ("host_ip", read(lowering, own.host, &["ip"])),
    ])
}

/// How to reach the host, for an operation that does not say.
fn login(lowering: &mut Lowering, host: Option<usize>) -> Expr {
    let address = read(lowering, host, &["ip"]);
    let mut setting = |key: &'static str| {
        let holders =
            ["cloudify_agent", "agent_config"].map(|holder| read(lowering, host, &[holder, key]));
        (key, first_set(holders.into()))
    };
    map(["user", "key", "password", "port"]
        .map(&mut setting)
        .into_iter()
        .chain([("host", address)]))
}

fn read(lowering: &mut Lowering, instance: Option<usize>, path: &[&str]) -> Expr {
    let party =
        instance.zip(lowering.reading.as_ref()).map(|(it, reading)| reading.instances.party(it));
    let path: Vec<Expr> = path.iter().map(|key| literal(Name::from(*key))).collect();
    party
        .and_then(|party| lowering.attribute(party, &path).ok())
        .unwrap_or_else(|| literal(Value::NULL))
}
