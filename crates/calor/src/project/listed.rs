//! A stack's entry in the project file, with the values of its parameters found.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use anyhow::Result;
use calor_engine::{Directives, Phase, Plan, Request, StackKey, StackRecord, Store};
use calor_model::{Diagnostic, Name, Span, Unknown, Value, did_you_mean};
use calor_project::{Input, Parameter, Secret, Stack};
use calor_source::{Given, Source, Values};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::{require_none, require_target, secrets};
use crate::cloud::StackLocation;
use crate::refusal::{self, Refusal};
use crate::render::diagnostics;
use crate::source::{Compiler, SourceOptions};
use crate::workspace::Workspace;

pub(crate) struct Listed<'a> {
    entry: &'a Stack,
    /// The entry with the options laid over it. What only a cloud can tell is unknown at first.
    pub(crate) source: SourceOptions,
    /// What is left to find, and whether it is a blueprint's secret.
    pending: Vec<(bool, &'a Name, &'a Parameter)>,
    reads: BTreeSet<StackKey>,
    coming_names: BTreeSet<String>,
    pub(crate) readings: Vec<Reading>,
}

/// A parameter that has another stack's output.
#[derive(Serialize, Deserialize)]
pub(crate) struct Reading {
    name: Name,
    is_blueprint_secret: bool,
    stack: StackKey,
    output: Name,
}

/// A stack as it will be once its plan is applied.
#[derive(Clone)]
pub(crate) struct Foreseen {
    key: StackKey,
    /// Each value, or why there is none.
    outputs: IndexMap<Name, Result<Value, String>>,
    /// The names of what it is about to make.
    names: Vec<String>,
}

impl<'a> Listed<'a> {
    /// None if the project file lacks the stack. A value that `given` overrides is not looked for.
    pub(crate) fn find(
        workspace: &Workspace<'a>,
        name: &str,
        given: &SourceOptions,
    ) -> Result<Option<Self>> {
        let (options, disk) = (workspace.options, &workspace.disk);
        let Some(project) = &options.project else { return Ok(None) };
        let Some(entry) = project.stacks.get(name) else { return Ok(None) };
        require_none(entry.missing_files(disk))?;
        let (overridden, mut source) = (given.inputs(disk)?, given.under(entry));
        let (mut pending, mut mistakes) = (Vec::new(), Vec::new());
        for (is_secret, parameters) in [(false, &entry.parameters), (true, &entry.secrets)] {
            for (name, parameter) in parameters {
                let found = match &parameter.input {
                    input if overridden.has(is_secret, name) => Ok(Some(input.stand_in().into())),
                    Input::Literal(value) => Ok(Some(value.clone().into())),
                    Input::Output { .. } => Ok(None),
                    Input::File(path) => {
                        Ok(disk.read(&path.text).ok().map(|it| Given::typed(it.text().clone())))
                    }
                    Input::Secret(secret) => secrets::read_here(options, &project.folder, secret)
                        .map(|text| text.map(|text| typed_secret(text.into()))),
                };
                match found {
                    Ok(found) => {
                        pending.extend(found.is_none().then_some((is_secret, name, parameter)));
                        let given = found.unwrap_or_else(|| Value::unknown().into());
                        source.list(
                            is_secret,
                            name,
                            Given { span: parameter.span.clone(), ..given },
                        );
                    }
                    Err(error) => mistakes.push(no_value(name, &parameter.span, &error)),
                }
            }
        }
        require_none(mistakes)?;
        let (reads, coming_names, readings) = Default::default();
        Ok(Some(Self { entry, source, pending, reads, coming_names, readings }))
    }

    /// Finds the outputs, from `foreseen` or else the state, and the secrets that the cloud keeps.
    pub(crate) async fn complete(
        &mut self,
        workspace: &Workspace<'_>,
        location: &StackLocation,
        foreseen: &HashMap<String, Foreseen>,
    ) -> Result<()> {
        let mut others = foreseen.clone();
        for need in self.entry.needs() {
            if !others.contains_key(&need.text)
                && let Some((location, stack)) = workspace.find(&need.text).await?
            {
                require_target(workspace.options, &location, Some(&stack))?;
                others.insert(need.text.clone(), Foreseen::as_recorded(workspace, &stack).await?);
            }
            if let Some(other) = others.get(&need.text) {
                self.reads.insert(other.key.clone());
                self.coming_names.extend(other.names.iter().cloned());
            }
        }
        let (mut mistakes, mut connected) = (Vec::new(), None);
        for (is_blueprint_secret, name, parameter) in self.pending.drain(..) {
            let found = match &parameter.input {
                Input::Output { stack, output } => {
                    let (name, output) = (name.clone(), Name::from(output.text.as_str()));
                    let other = others.get(&stack.text).ok_or_else(|| not_made(&stack.text));
                    other.and_then(|other| {
                        let (value, stack) = (other.output(&output)?, other.key.clone());
                        self.readings.push(Reading { name, is_blueprint_secret, stack, output });
                        Ok(value.into())
                    })
                }
                Input::Secret(Secret::Barbican(secret)) => {
                    let connected = match &mut connected {
                        Some(connected) => connected,
                        none => {
                            none.insert(workspace.connect(location, Compiler::default()).await?)
                        }
                    };
                    let read = calor_resources::read_secret(connected.session(), secret).await;
                    read.map(typed_secret).map_err(|it| Refusal::new(it.message).hint(it.hint))
                }
                _ => continue,
            };
            match found {
                Ok(given) => {
                    let given = Given { span: parameter.span.clone(), ..given };
                    self.source.list(is_blueprint_secret, name, given);
                }
                Err(error) => mistakes.push(no_value(name, &parameter.span, &error)),
            }
        }
        require_none(mistakes)
    }

    pub(crate) fn directives(&self) -> Arc<Directives> {
        Directives { reads: self.reads.clone(), ..self.entry.directives.clone() }.into()
    }

    pub(crate) fn direct(&self, request: Request) -> Request {
        Request {
            directives: Some(self.directives()),
            spans: self.entry.spans.clone().into(),
            coming_names: self.coming_names.clone(),
            ..request
        }
    }
}

impl Reading {
    /// Gives the parameter the output as it is now, and says whether that is news.
    pub(crate) async fn renew(
        &self,
        workspace: &Workspace<'_>,
        source: &mut Source,
    ) -> Result<bool> {
        let stack = workspace.store.stack(&self.stack).await?;
        let stack = stack.ok_or_else(|| not_made(&self.stack.name))?;
        let now = Given::from(Foreseen::of(&self.stack, Some(&stack)).output(&self.output)?);
        let values: &mut Values =
            if self.is_blueprint_secret { &mut source.secrets } else { &mut source.parameters };
        let before = values.insert(self.name.clone(), now.clone());
        Ok(before.is_none_or(|before| !before.value.is_known() || before != now))
    }
}

impl Foreseen {
    pub(crate) fn after(plan: &Plan) -> Self {
        let mut foreseen = Self::of(&plan.key, plan.stack.as_ref());
        for change in &plan.outputs {
            match change.action {
                calor_engine::ChangeAction::Delete => foreseen.outputs.shift_remove(&change.name),
                _ => foreseen
                    .outputs
                    .insert(change.name.clone(), Ok(from_stack(&change.new, &plan.key))),
            };
        }
        let properties = plan.changes.iter().flat_map(|change| &change.properties);
        let names = properties.filter(|it| &*it.name == "name").filter_map(|it| it.new.as_str());
        Self { names: names.map(str::to_owned).collect(), ..foreseen }
    }

    async fn as_recorded(workspace: &Workspace<'_>, stack: &StackRecord) -> Result<Self> {
        workspace.require_key(stack).await?;
        let (name, status) = (&stack.key.name, stack.status);
        if status.phase != Phase::Complete {
            diagnostics::warn(format!(
                "stack `{name}` is {status}, so its outputs may be out of date"
            ));
        }
        Ok(Self::of(&stack.key, Some(stack)))
    }

    fn of(key: &StackKey, stack: Option<&StackRecord>) -> Self {
        let outputs = stack.iter().flat_map(|stack| &stack.outputs).map(|output| {
            (output.name.clone(), output.error.clone().map_or(Ok(output.value.clone()), Err))
        });
        Self { key: key.clone(), outputs: outputs.collect(), names: Vec::new() }
    }

    /// A null would let the parameter fall back on its default, unseen.
    fn output(&self, name: &str) -> Result<Value> {
        let stack = &self.key.name;
        let (message, hint) = match self.outputs.get(name) {
            Some(Ok(value)) if !value.is_null() => return Ok(value.clone()),
            Some(Ok(_)) => (format!("output `{name}` of stack `{stack}` is null"), None),
            Some(Err(why)) => {
                (format!("output `{name}` of stack `{stack}` has no value: {why}"), None)
            }
            None => (
                format!("stack `{stack}` has no output `{name}`"),
                did_you_mean(name, self.outputs.keys()).or_else(|| {
                    Some(format!(
                        "if its template has it, `calor up {stack}` first, or use `--all`"
                    ))
                }),
            ),
        };
        Err(Refusal::new(message).hint(hint))
    }
}

/// What is unknown must not seem to wait for the reader's own resource of that address.
fn from_stack(value: &Value, stack: &StackKey) -> Value {
    match value.is_unknown() {
        _ if value.is_known() => value.clone(),
        true => {
            let origin = format!("stack {}", stack.name);
            Value::from(Unknown::From(origin.as_str().into())).marked_like(value)
        }
        false => value.map_children(|child| from_stack(child, stack)),
    }
}

/// Like text on the command line, it cannot say what type was meant.
fn typed_secret(value: Value) -> Given {
    Given { is_typed: true, ..value.into_secret().into() }
}

fn not_made(stack: &str) -> anyhow::Error {
    Refusal::new(format!("stack `{stack}` does not exist yet"))
        .hint(format!("`calor up {stack}` first, or use `--all`"))
}

fn no_value(name: &str, span: &Span, error: &anyhow::Error) -> Diagnostic {
    Diagnostic::error(span, format!("`{name}` has no value: {error:#}"))
        .with_hint(refusal::hint(error))
}
