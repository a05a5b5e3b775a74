//! Chooses an overload for a call and binds the arguments to its parameters.

use std::sync::Arc;

use super::call::{Bound, Call};
use super::signature::{Signature, Type};
use super::{Overload, Style, overloads, unknown};
use crate::error::{ErrorKind, EvalError, Result};
use crate::runtime::operators::list_hint;
use crate::runtime::{Lambda, Machine, Object, Scope, evaluate};
use crate::syntax::{Argument, Invocation, Node, NodeKind};

/// An argument as the caller gave it. An expression is evaluated at most once, by the first
/// overload to need it.
pub(super) struct Given<'a> {
    name: Option<Arc<str>>,
    source: Option<&'a Argument>,
    value: Option<Object>,
}

impl<'a> Given<'a> {
    pub(super) fn evaluated(name: Option<Arc<str>>, value: Object) -> Self {
        Self { name, source: None, value: Some(value) }
    }

    fn is_skipped(&self) -> bool {
        matches!(self.source, Some(Argument::Skipped))
    }

    /// The expression for the value, unless the argument is a gap or a rule.
    fn node(&self) -> Option<&'a Arc<Node>> {
        match self.source? {
            Argument::Positional(node) => Some(node),
            Argument::Pair(_, node) if self.name.is_some() => Some(node),
            _ => None,
        }
    }

    /// Returns `None` if the argument is not of this type.
    fn bind(&mut self, machine: &Machine, scope: &Scope, kind: Type) -> Result<Option<Bound>> {
        let delay = |node: &Arc<Node>| Lambda::Expression(node.clone(), scope.clone());
        match (kind, self.source, self.node()) {
            (Type::Rule, Some(Argument::Pair(left, right)), _) => {
                Ok(Some(Bound::Rule(delay(left), delay(right))))
            }
            (Type::Rule, ..) => Ok(None),
            (Type::Lambda, _, node) => Ok(node
                .map(delay)
                .or_else(|| self.value.clone().map(Lambda::Constant))
                .map(Bound::Lambda)),
            (Type::Value { accepts, nullable }, _, node) => {
                if let (None, Some(node)) = (&self.value, node) {
                    self.value = Some(evaluate(machine, node, scope)?);
                }
                let is_literal = node.is_some_and(|node| node.literal_text().is_some());
                let value = self
                    .value
                    .clone()
                    .filter(|value| accepts(value) || (nullable && value.is_null()));
                Ok(value.map(|value| Bound::Value { value, is_literal }))
            }
        }
    }
}

/// A call before its overload is known.
pub(super) struct Request<'a> {
    pub machine: &'a Machine,
    pub scope: &'a Scope,
    pub style: Style,
    pub arguments: Vec<Given<'a>>,
}

/// Where an argument goes.
#[derive(Clone, Copy, PartialEq)]
enum Target {
    Parameter(usize),
    Rest,
    Named,
    Nowhere,
}

pub(crate) fn invoke(
    machine: &Machine,
    call: &Invocation,
    receiver: Option<Object>,
    scope: &Scope,
) -> Result<Object> {
    let style = if receiver.is_some() { Style::Method } else { Style::Function };
    let receiver = receiver.map(|value| Given::evaluated(None, value));
    let rest = call.arguments.iter().map(|argument| Given {
        name: None,
        source: Some(argument),
        value: None,
    });
    let mut request =
        Request { machine, scope, style, arguments: receiver.into_iter().chain(rest).collect() };
    match request.run(call.name())? {
        Some(result) => Ok(result),
        None => Err(EvalError::new(
            ErrorKind::UnknownFunction,
            unknown(call.name(), style, call.offset).to_string(),
        )),
    }
}

impl<'a> Request<'a> {
    /// Returns `None` if nothing has this name.
    pub(super) fn run(&mut self, name: &str) -> Result<Option<Object>> {
        self.machine.spend(8 + self.arguments.len())?;
        if self.style == Style::Function
            && let Some(function) = self.scope.function(self.machine, name)?
        {
            return self.run_defined(&function).map(Some);
        }
        let overloads = overloads(name, self.style);
        if overloads.is_empty() {
            return Ok(None);
        }
        if !overloads.iter().any(|overload| matches!(overload.signature.rest, Some(Type::Rule))) {
            self.name_arguments()?;
        }
        for overload in &overloads {
            if let Some(call) = self.bind(&overload.signature)? {
                return (overload.body)(&call).map(Some);
            }
        }
        Err(self.no_match(name, &overloads))
    }

    fn run_defined(&mut self, function: &Lambda) -> Result<Object> {
        self.name_arguments()?;
        let (mut numbered, mut named) = (Vec::new(), Vec::new());
        for argument in &mut self.arguments {
            let Some(Bound::Value { value, .. }) =
                argument.bind(self.machine, self.scope, Type::ANY)?
            else {
                return Err(EvalError::new(
                    ErrorKind::Arguments,
                    "an argument is missing between two commas",
                ));
            };
            match &argument.name {
                Some(name) => named.push((name.clone(), value)),
                None => numbered.push(value),
            }
        }
        function.call(self.machine, numbered, named)
    }

    /// Reads each `left => right` as a named argument.
    fn name_arguments(&mut self) -> Result<()> {
        for argument in &mut self.arguments {
            let Some(Argument::Pair(left, _)) = argument.source else { continue };
            let NodeKind::Keyword(name) = &left.kind else {
                let error = EvalError::new(
                    ErrorKind::Arguments,
                    "the name of an argument must be a bare word",
                );
                return Err(error.at(left.offset));
            };
            argument.name = Some(name.clone());
        }
        Ok(())
    }

    /// Matches by number and name alone, so that nothing is evaluated for an overload of another
    /// shape.
    fn targets(&self, signature: &Signature) -> Option<Vec<Target>> {
        let parameters = &signature.parameters;
        let mut targets = Vec::with_capacity(self.arguments.len());
        for (position, argument) in self.arguments.iter().enumerate() {
            targets.push(match &argument.name {
                Some(name) => {
                    match parameters.iter().position(|parameter| *parameter.name == **name) {
                        Some(index)
                            if self
                                .arguments
                                .get(index)
                                .is_some_and(|a| a.name.is_none() && !a.is_skipped()) =>
                        {
                            return None;
                        }
                        Some(index) => Target::Parameter(index),
                        None => signature.takes_any_name.then_some(Target::Named)?,
                    }
                }
                None if position >= parameters.len() => signature.rest.map(|_| Target::Rest)?,
                None if argument.is_skipped() => Target::Nowhere,
                None => Target::Parameter(position),
            });
        }
        let is_supplied = |index| targets.contains(&Target::Parameter(index));
        parameters
            .iter()
            .enumerate()
            .all(|(index, p)| p.optional || is_supplied(index))
            .then_some(targets)
    }

    fn bind(&mut self, signature: &Signature) -> Result<Option<Call<'a>>> {
        let Some(targets) = self.targets(signature) else { return Ok(None) };
        let mut call = Call::new(self.machine, self.scope, signature.parameters.len());
        for (argument, target) in self.arguments.iter_mut().zip(targets) {
            let kind = match (target, signature.rest) {
                (Target::Nowhere, _) => continue,
                (Target::Parameter(index), _) => signature.parameters[index].kind,
                (Target::Rest, Some(kind)) => kind,
                _ => Type::ANY,
            };
            match (target, argument.bind(self.machine, self.scope, kind)?) {
                (_, None) => return Ok(None),
                (Target::Parameter(index), Some(bound)) => call.parameters[index] = Some(bound),
                (Target::Rest, Some(bound)) => call.rest.push(bound),
                _ => call.named.extend(argument.name.clone().zip(argument.value.clone())),
            }
        }
        Ok(Some(call))
    }

    fn no_match(&self, name: &str, overloads: &[&Overload]) -> EvalError {
        let describe = |argument: &Given<'_>| {
            let kind = argument.value.as_ref().map_or("...", Object::type_name);
            // A name that came through `call()` may be data.
            match argument.name.as_ref().filter(|_| argument.source.is_some()) {
                Some(name) => format!("{name} => {kind}"),
                None => kind.to_owned(),
            }
        };
        let given = self.arguments.iter().map(describe).collect::<Vec<_>>().join(", ");
        let forms: Vec<_> =
            overloads.iter().map(|overload| format!("({})", overload.signature)).collect();
        let forms = forms.join(" or ");
        let hint = match self.arguments.first().and_then(|argument| argument.value.as_ref()) {
            Some(Object::Null) if self.style == Style::Method => "; `?.` passes null through",
            Some(first) if forms.contains(": list") => list_hint(first),
            _ => "",
        };
        EvalError::new(
            ErrorKind::Arguments,
            format!("`{name}` was given ({given}) but takes {forms}{hint}"),
        )
    }
}
