//! Turns a blueprint's values into expressions.
//!
//! Inputs and properties are put in place where they are read, and a call whose arguments are
//! known is folded. What is left reads only the attributes of steps, so the engine's evaluator
//! needs to know nothing of Cloudify.

mod deferred;
mod expressions;
mod pure;
mod references;
mod surroundings;

use std::collections::HashMap;

use calor_model::{
    Diagnostic, Entry, EvalError, Expr, ExprKind, Name, Span, Value, names_a_secret,
};
use calor_source::Node;

pub(crate) use self::expressions::*;
pub(crate) use self::pure::overlay;
use crate::blueprint::{Blueprint, Bound, Bounds, Count};
use crate::files::Files;
use crate::install::Reading;
use crate::report::{Report, ring};

pub(crate) const ROLES: [&str; 3] = ["SELF", "SOURCE", "TARGET"];

/// The names of the intrinsic functions.
pub const FUNCTIONS: [&str; 19] = [
    "get_input",
    "get_property",
    "get_attribute",
    "get_attributes_list",
    "get_attributes_dict",
    "get_secret",
    "get_sys",
    "get_label",
    "concat",
    "merge",
    "string_find",
    "string_replace",
    "string_split",
    "string_lower",
    "string_upper",
    "get_capability",
    "get_environment_capability",
    "get_group_capability",
    "get_consumers",
];

/// How many references may be waiting on one another.
const LONGEST_CHAIN: usize = 64;
/// References that each read two others double the work at every level.
const MOST_WORK: usize = 1_000_000;

type Lowered = Result<Expr, EvalError>;

/// A map that calls a function.
#[derive(Clone, Copy)]
pub(crate) struct Call<'a> {
    pub name: &'a str,
    pub argument: &'a Node,
    span: &'a Span,
}

/// Where a value is read, which gives `SELF`, `SOURCE` and `TARGET` their meaning.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum EvaluationSite {
    Outside,
    Node(Party),
    Link { source: Party, target: Party },
}

/// A node and, once there are instances, one of them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Party {
    pub node: usize,
    pub instance: Option<usize>,
}

pub(crate) struct Lowering<'a> {
    pub blueprint: &'a Blueprint,
    pub files: &'a Files<'a>,
    pub report: &'a mut Report,
    /// Without them, every input is unknown.
    inputs: Option<&'a Bound>,
    /// Without it, every runtime property is unknown.
    pub reading: Option<Reading<'a>>,
    /// The secrets that were read and not given, and where.
    pub missing_secrets: Vec<(Name, Span)>,
    constant_inputs: HashMap<Name, Expr>,
    /// The inputs and properties that are being read, outermost first.
    trail: Vec<(String, Option<usize>)>,
    work: usize,
    /// While reads are left for an operation to make, how many have been.
    deferred: Option<usize>,
}

impl<'a> Call<'a> {
    pub(crate) fn of(node: &'a Node) -> Option<Self> {
        let mut entries = node.entries().iter().filter(|entry| &*entry.key != "type");
        let entry = entries.next().filter(|entry| FUNCTIONS.contains(&&*entry.key))?;
        let call = Self { name: &entry.key, argument: &entry.value, span: node.span() };
        entries.next().is_none().then_some(call)
    }

    /// `form` shows how the function is written.
    fn misuse(self, form: &str) -> EvalError {
        let error =
            Diagnostic::error(self.span, format!("`{}` cannot take these arguments", self.name));
        error.with_hint(format!("write `{}: {form}`", self.name)).into()
    }
}

impl Party {
    pub(crate) fn any(node: usize) -> Self {
        Self { node, instance: None }
    }
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(
        blueprint: &'a Blueprint,
        files: &'a Files<'a>,
        inputs: Option<&'a Bound>,
        report: &'a mut Report,
    ) -> Self {
        let (missing_secrets, constant_inputs, trail) = Default::default();
        let (reading, work) = (None, 0);
        Self {
            blueprint,
            files,
            report,
            inputs,
            reading,
            missing_secrets,
            constant_inputs,
            trail,
            work,
            deferred: None,
        }
    }

    /// A mistake is reported, and its place in the value is unknown.
    pub(crate) fn lower(&mut self, node: &Node, place: EvaluationSite) -> Expr {
        let lowered = match Call::of(node) {
            Some(_) => self.try_lower(node, place),
            None => self.structure(node, |this, child| Ok(this.lower(child, place))),
        };
        lowered.unwrap_or_else(|error| {
            self.report.add(*error.at(node.span()).diagnostic);
            unknown()
        })
    }

    /// The value as far as it is known before anything runs.
    pub(crate) fn preview(&mut self, node: &Node, place: EvaluationSite) -> Value {
        let reading = self.reading.take();
        let lowered = self.at_once(|this| this.lower(node, place));
        self.reading = reading;
        preview(&lowered).unwrap_or_else(|_| Value::unknown())
    }

    /// Evaluates every value that Cloudify evaluates, whether or not an install would read it.
    pub(crate) fn check_everything(&mut self) {
        let blueprint = self.blueprint;
        for (number, node) in blueprint.nodes.values().enumerate() {
            let source = Party::any(number);
            let own = node.operations.values().map(|operation| &operation.inputs);
            for value in own.chain([&node.properties]) {
                self.lower(value, EvaluationSite::Node(source));
            }
            self.count(&node.count, EvaluationSite::Node(source));
            for link in &node.relationships {
                let place = EvaluationSite::Link { source, target: Party::any(link.target) };
                for operation in
                    link.source_operations.values().chain(link.target_operations.values())
                {
                    self.lower(&operation.inputs, place);
                }
            }
        }
        for count in blueprint.groups.counts.values() {
            self.count(count, EvaluationSite::Outside);
        }
        for section in ["outputs", "capabilities", "labels", "resource_tags", "deployment_settings"]
        {
            for entry in blueprint.sections.all(section) {
                self.lower(&entry.value, EvaluationSite::Outside);
            }
        }
    }

    pub(crate) fn count(&mut self, count: &Count, place: EvaluationSite) -> Bounds {
        let lowered = self.lower(&count.0, place);
        let value = lowered.constant().cloned().ok_or_else(|| {
            Box::new(Diagnostic::error(
                count.0.span(),
                "a count must be known before anything runs",
            ))
        });
        value.and_then(|value| count.settle(&value)).unwrap_or_else(|error| {
            self.report.add(*error);
            Bounds { count: 1, least: 0, most: usize::MAX }
        })
    }

    pub(crate) fn try_lower(&mut self, node: &Node, place: EvaluationSite) -> Lowered {
        let Some(call) = Call::of(node) else {
            return self.structure(node, |this, child| this.try_lower(child, place));
        };
        let lowered = match call.name {
            "get_input" => self.get_input(call, place),
            "get_property" => self.get_property(call, place),
            "get_secret" => self.at_once(|this| this.get_secret(call, place)),
            "get_sys" => self.get_sys(call, place),
            "get_label" => self.at_once(|this| this.get_label(call, place)),
            name if name.starts_with("get_attribute") => self.get_attributes(call, place),
            name if name.starts_with("get_") => self.other_deployment(call),
            "concat" if self.deferred.is_some() => self.deferred_concat(call, place),
            _ => self.at_once(|this| this.pure(call, place)),
        };
        lowered.map_err(|error| error.at(call.span))
    }

    fn structure(
        &mut self,
        node: &Node,
        mut lower: impl FnMut(&mut Self, &Node) -> Lowered,
    ) -> Lowered {
        self.spend()?;
        let kind = match (node.as_list(), node.as_map()) {
            (Some(items), _) => ExprKind::List(
                items.iter().map(|item| lower(self, item)).collect::<Result<_, _>>()?,
            ),
            (_, Some(entries)) => {
                let lower_entry = |entry: &calor_source::Entry| {
                    let value = lower(self, &entry.value)?;
                    let value = if names_a_secret(&entry.key) { secret_text(value) } else { value };
                    if entry.value.as_str().is_some()
                        && value.constant().is_some_and(Value::is_secret)
                    {
                        entry.value.span().hide();
                    }
                    Ok(Entry { key: entry.key.clone(), key_span: entry.key_span.clone(), value })
                };
                ExprKind::Map(entries.iter().map(lower_entry).collect::<Result<_, EvalError>>()?)
            }
            _ if node.as_str().is_some_and(|text| text.contains("PRIVATE KEY-----")) => {
                ExprKind::Literal(node.value().clone().into_secret())
            }
            _ => ExprKind::Literal(node.value().clone()),
        };
        Ok(Expr::new(node.span().clone(), kind))
    }

    /// Reads the input or property `name`, unless that is under way already.
    fn following(
        &mut self,
        name: String,
        instance: Option<usize>,
        read: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        self.spend()?;
        let link = (name, instance);
        if let Some(start) = self.trail.iter().position(|other| *other == link) {
            let names: Vec<&String> = self.trail[start..].iter().map(|(name, _)| name).collect();
            return Err(EvalError::new(format!(
                "values are read from one another in a cycle: {}",
                ring(&names)
            )));
        }
        if self.trail.len() >= LONGEST_CHAIN {
            return Err(EvalError::new(format!(
                "values refer to one another past the limit of {LONGEST_CHAIN} levels"
            )));
        }
        self.trail.push(link);
        let lowered = read(self);
        self.trail.pop();
        lowered
    }

    fn spend(&mut self) -> Result<(), EvalError> {
        self.work += 1;
        if self.work > MOST_WORK {
            let message =
                format!("the blueprint's values grow past the limit of {MOST_WORK} parts");
            return Err(EvalError::new(message).refusing_stack());
        }
        Ok(())
    }
}
