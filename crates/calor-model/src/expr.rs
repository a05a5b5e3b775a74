use std::sync::Arc;

use crate::{
    Diagnostic, EvalError, Map, Name, Problem, Reference, Scope, Span, Step, Value, limits,
};

/// An expression and the place where it was written. Cloning shares it.
#[derive(Clone)]
pub struct Expr(Arc<Node>);

struct Node {
    kind: ExprKind,
    span: Span,
    /// The value, when it does not depend on a scope. Every instance then shares it.
    constant: Option<Value>,
}

pub enum ExprKind {
    Literal(Value),
    List(Vec<Expr>),
    Map(Vec<Entry>),
    /// Only the branch that is taken is evaluated, and only its references order resources.
    /// Taking a missing `otherwise` leaves the item or key out of the enclosing list or map.
    If {
        condition: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    Call {
        function: Arc<dyn Function>,
        arguments: Vec<Expr>,
    },
    /// A value computed elsewhere from `written`, which is kept to place diagnostics.
    Computed {
        value: Value,
        written: Expr,
    },
}

#[derive(Clone)]
pub struct Entry {
    pub key: Name,
    pub key_span: Span,
    pub value: Expr,
}

/// A function of some template language.
pub trait Function: Send + Sync {
    /// An unknown argument must give an unknown result ([`Value::derived_unknown`]), and a secret
    /// one a secret result ([`Value::marked_like`]), unless the function only moves values about.
    fn call(&self, scope: &dyn Scope, arguments: &[Expr]) -> Result<Value, EvalError>;

    /// Adds the resources that this call itself reads; those in its arguments are found anyway.
    /// In `scope` every resource is unknown.
    fn references(&self, _scope: &dyn Scope, _arguments: &[Expr], _found: &mut Vec<Reference>) {}
}

impl Expr {
    pub fn new(span: Span, kind: ExprKind) -> Self {
        let constant = match &kind {
            ExprKind::Literal(value) | ExprKind::Computed { value, .. } => Some(value.clone()),
            ExprKind::List(items) => items
                .iter()
                .map(|item| item.constant().cloned())
                .collect::<Option<Vec<_>>>()
                .map(Value::from),
            ExprKind::Map(entries) => entries
                .iter()
                .map(|entry| Some((entry.key.clone(), entry.value.constant()?.clone())))
                .collect::<Option<Map>>()
                .map(Value::from),
            ExprKind::If { .. } | ExprKind::Call { .. } => None,
        };
        Self(Arc::new(Node { kind, span, constant }))
    }

    pub fn literal(span: Span, value: impl Into<Value>) -> Self {
        Self::new(span, ExprKind::Literal(value.into()))
    }

    pub fn call(span: Span, function: Arc<dyn Function>, arguments: Vec<Expr>) -> Self {
        Self::new(span, ExprKind::Call { function, arguments })
    }

    pub fn computed(value: Value, written: &Expr) -> Self {
        Self::new(written.span().clone(), ExprKind::Computed { value, written: written.clone() })
    }

    pub fn kind(&self) -> &ExprKind {
        &self.0.kind
    }

    pub fn span(&self) -> &Span {
        &self.0.span
    }

    pub fn constant(&self) -> Option<&Value> {
        self.0.constant.as_ref()
    }

    /// The value, or null for an `if` that leaves itself out. Stops at the first mistake.
    pub fn evaluate(&self, scope: &dyn Scope) -> Result<Value, EvalError> {
        Ok(self.evaluate_with(scope, &mut Err)?.unwrap_or_default())
    }

    /// As [`Expr::evaluate`], but a part that fails becomes unknown and the rest goes on, so that
    /// one run finds every mistake.
    pub fn evaluate_all(&self, scope: &dyn Scope, errors: &mut Vec<EvalError>) -> Value {
        let mut recover = |error| {
            errors.push(error);
            Ok(Value::unknown())
        };
        self.evaluate_with(scope, &mut recover).ok().flatten().unwrap_or_default()
    }

    /// Adds the resources that must be complete before this expression has a value.
    pub fn references(&self, scope: &dyn Scope, found: &mut Vec<Reference>) {
        match self.kind() {
            _ if self.constant().is_some() => {}
            ExprKind::Literal(_) | ExprKind::Computed { .. } => {}
            ExprKind::List(items) => items.iter().for_each(|item| item.references(scope, found)),
            ExprKind::Map(entries) => {
                entries.iter().for_each(|entry| entry.value.references(scope, found))
            }
            ExprKind::If { condition, then, otherwise } => {
                match condition.evaluate(scope).ok().and_then(|taken| taken.as_bool()) {
                    Some(true) => then.references(scope, found),
                    Some(false) => {
                        otherwise.iter().for_each(|branch| branch.references(scope, found))
                    }
                    // Counting both branches could show a cycle that no choice makes.
                    None => {}
                }
            }
            ExprKind::Call { function, arguments } => {
                function.references(scope, arguments, found);
                arguments.iter().for_each(|argument| argument.references(scope, found));
            }
        }
    }

    /// The entry `key`, if this is written as a map.
    pub fn entry(&self, key: &str) -> Option<&Entry> {
        match self.kind() {
            ExprKind::Map(entries) => entries.iter().find(|entry| &*entry.key == key),
            ExprKind::Computed { written, .. } => written.entry(key),
            _ => None,
        }
    }

    /// The innermost expression on the way to the part of the value at `path`.
    pub fn locate(&self, path: &[Step]) -> &Expr {
        let Some((step, rest)) = path.split_first() else { return self };
        let inner = match (self.kind(), step) {
            (ExprKind::Computed { written, .. }, _) => return written.locate(path),
            (ExprKind::List(items), Step::Index(index)) => items.get(*index),
            (_, Step::Key(key)) => self.entry(key).map(|entry| &entry.value),
            _ => None,
        };
        inner.map_or(self, |inner| inner.locate(rest))
    }

    /// Places a problem with this expression's value. One with the whole value goes at `whole`.
    pub fn explain(&self, problem: Problem, whole: &Span) -> Diagnostic {
        let span = match problem.path.split_last() {
            None => whole,
            Some((Step::Key(key), parent)) if problem.at_key => {
                let parent = self.locate(parent);
                parent.entry(key).map_or(parent.span(), |entry| &entry.key_span)
            }
            Some(_) => self.locate(&problem.path).span(),
        };
        Diagnostic {
            severity: problem.severity,
            hide_excerpt: problem.hide_excerpt,
            is_provisional: problem.may_be_placeholder
                && self.locate(&problem.path).constant().is_none(),
            ..Diagnostic::error(span.or(whole), problem.message)
        }
        .with_hint(problem.hint)
    }

    /// Hides the lines on which a secret part of `value`, which was made from this, is spelled out.
    pub fn hide_secrets(&self, value: &Value) {
        let part = |found: Option<&Value>| found.cloned().unwrap_or_default().keyed_like(value);
        match self.kind() {
            _ if !value.holds_secret() => {}
            ExprKind::Literal(_) => self.span().hide(),
            ExprKind::Computed { written, .. } => written.hide_secrets(value),
            ExprKind::List(items) => (items.iter().enumerate())
                .for_each(|(index, item)| item.hide_secrets(&part(value.items().get(index)))),
            ExprKind::Map(entries) => entries
                .iter()
                .for_each(|entry| entry.value.hide_secrets(&part(value.get(&entry.key)))),
            ExprKind::If { then, otherwise, .. } => {
                otherwise.iter().chain([then]).for_each(|branch| branch.hide_secrets(value))
            }
            ExprKind::Call { .. } => {}
        }
    }

    fn evaluate_with(
        &self,
        scope: &dyn Scope,
        recover: &mut dyn FnMut(EvalError) -> Result<Value, EvalError>,
    ) -> Result<Option<Value>, EvalError> {
        let result = match (self.constant(), self.kind()) {
            (Some(value), _) | (_, ExprKind::Literal(value) | ExprKind::Computed { value, .. }) => {
                Ok(value.clone())
            }
            (_, ExprKind::List(items)) => {
                let mut values = Vec::with_capacity(items.len());
                for item in items {
                    values.extend(item.evaluate_with(scope, recover)?);
                }
                Ok(values.into())
            }
            (_, ExprKind::Map(entries)) => {
                let mut map = Map::with_capacity(entries.len());
                for entry in entries {
                    map.extend(
                        entry
                            .value
                            .evaluate_with(scope, recover)?
                            .map(|value| (entry.key.clone(), value)),
                    );
                }
                Ok(map.into())
            }
            (_, ExprKind::If { condition, then, otherwise }) => match condition.evaluate(scope) {
                Ok(taken) => match (taken.as_bool(), otherwise) {
                    (Some(true), _) => return then.evaluate_with(scope, recover),
                    (Some(false), Some(otherwise)) => {
                        return otherwise.evaluate_with(scope, recover);
                    }
                    (Some(false), None) => return Ok(None),
                    (None, _) => taken.derived_unknown().ok_or_else(|| {
                        EvalError::new(format!(
                            "a condition must be true or false, not {}",
                            taken.kind()
                        ))
                        .at(condition.span())
                        .refusing_stack()
                    }),
                },
                Err(error) => Err(error.refusing_stack()),
            },
            (_, ExprKind::Call { function, arguments }) => scope.spend(1, 0).and_then(|()| {
                let value = function.call(scope, arguments)?;
                scope.spend(0, value.unshared_bytes()).map(|()| value)
            }),
        };
        result.and_then(within_limits).or_else(|error| recover(error.at(self.span()))).map(Some)
    }
}

fn within_limits(value: Value) -> Result<Value, EvalError> {
    let excess = if value.weight() > limits::VALUE_BYTES {
        format!("larger than the limit of {} MiB", limits::VALUE_BYTES >> 20)
    } else if value.depth() > limits::VALUE_DEPTH {
        format!("nested deeper than the limit of {} levels", limits::VALUE_DEPTH)
    } else {
        return Ok(value);
    };
    Err(EvalError::new(format!("this value is {excess}")).refusing_stack())
}
