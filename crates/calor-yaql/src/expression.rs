//! A parsed expression, and what can be learned of it without data.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use crate::library::{self, Style};
use crate::runtime::{self, Machine, Scope};
use crate::syntax::{self, Invocation, Node, NodeKind};
use crate::{EvalError, Limits, SyntaxError, UnknownFunction, Value};

/// A parsed yaql expression. Clones share the syntax tree.
#[derive(Clone)]
pub struct Expression {
    source: Arc<str>,
    root: Arc<Node>,
}

impl Expression {
    /// Parses within the default [`Limits`].
    pub fn parse(source: &str) -> Result<Self, SyntaxError> {
        Self::parse_with_limits(source, &Limits::default())
    }

    /// Parses, refusing text that is longer or nested deeper than `limits` allow.
    pub fn parse_with_limits(source: &str, limits: &Limits) -> Result<Self, SyntaxError> {
        Ok(Self { root: syntax::parse(source, limits)?, source: source.into() })
    }

    /// Evaluates with `data` bound to `$`, and runs every lazy sequence in the result to its end.
    pub fn evaluate(&self, data: &Value, limits: &Limits) -> Result<Value, EvalError> {
        self.evaluate_counting(data, limits).0
    }

    /// As [`Expression::evaluate`], with the steps that it took, whether or not it failed.
    pub fn evaluate_counting(
        &self,
        data: &Value,
        limits: &Limits,
    ) -> (Result<Value, EvalError>, usize) {
        let machine = Machine::new(limits.clone());
        let result = runtime::import(&machine, data).and_then(|data| {
            let scope = Scope::default().with(vec![data], Vec::new());
            runtime::export(&machine, &runtime::evaluate(&machine, &self.root, &scope)?)
        });
        (result, machine.steps_taken().min(limits.steps))
    }

    /// The text that was parsed.
    pub fn source(&self) -> &str {
        &self.source
    }

    /// The calls that name neither a library function nor one that the expression defines, in order
    /// of position.
    pub fn unknown_functions(&self) -> Vec<UnknownFunction> {
        let calls = self.calls();
        // `None` stands for a name that is computed, and so might be any.
        let defined: HashSet<Option<String>> = calls
            .iter()
            .filter(|(call, _)| call.name() == "def")
            .map(|(call, _)| call.literal_name_argument().map(library::defined_name))
            .collect();
        let is_defined =
            |name: &str| defined.contains(&None) || defined.contains(&Some(name.to_owned()));
        let mut unknown: Vec<_> = calls
            .into_iter()
            .filter(|(call, style)| !library::exists(call.name(), *style))
            .filter(|(call, style)| *style == Style::Method || !is_defined(call.name()))
            .map(|(call, style)| library::unknown(call.name(), style, call.offset))
            .collect();
        unknown.sort_by_key(|function| function.offset);
        unknown
    }

    fn calls(&self) -> Vec<(&Invocation, Style)> {
        let mut calls = Vec::new();
        let mut pending = vec![&*self.root];
        while let Some(node) = pending.pop() {
            if let NodeKind::Call(call) = &node.kind {
                calls.push((
                    call,
                    if call.receiver.is_some() { Style::Method } else { Style::Function },
                ));
            }
            pending.extend(node.kind.children());
        }
        calls
    }
}

impl fmt::Debug for Expression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Expression").field(&self.source).finish()
    }
}
