//! Small builders of expressions.

use std::sync::Arc;

use calor_model::{
    Diagnostic, Entry, EvalError, Expr, ExprKind, Function, Name, Reference, Scope, Span,
    StackIdentity, Value, limits,
};

pub(crate) type Outcome = Result<Value, EvalError>;

pub(crate) fn literal(value: impl Into<Value>) -> Expr {
    Expr::literal(Span::default(), value)
}

pub(crate) fn unknown() -> Expr {
    literal(Value::unknown())
}

pub(crate) fn list(items: impl IntoIterator<Item = Expr>) -> Expr {
    Expr::new(Span::default(), ExprKind::List(items.into_iter().collect()))
}

pub(crate) fn map<K: Into<Name>>(entries: impl IntoIterator<Item = (K, Expr)>) -> Expr {
    let entry =
        |(key, value): (K, Expr)| Entry { key: key.into(), key_span: Span::default(), value };
    Expr::new(Span::default(), ExprKind::Map(entries.into_iter().map(entry).collect()))
}

/// An expression that works its value out from the scope and its unevaluated arguments.
pub(crate) fn lazy(
    span: &Span,
    arguments: Vec<Expr>,
    call: impl Fn(&dyn Scope, &[Expr]) -> Outcome + Send + Sync + 'static,
) -> Expr {
    Expr::call(span.clone(), Arc::new(Closure(call)), arguments)
}

/// `change` of the value, any part of which may be unknown. A constant is folded.
pub(crate) fn apply(
    argument: Expr,
    change: impl Fn(&Value) -> Outcome + Send + Sync + 'static,
) -> Result<Expr, EvalError> {
    let span = argument.span().clone();
    match argument.constant().map(&change).transpose()? {
        Some(value) if value.weight() > limits::VALUE_BYTES => Err(too_large()),
        Some(value) => Ok(Expr::literal(span, value)),
        None => Ok(lazy(&span, vec![argument], move |scope, it| change(&it[0].evaluate(scope)?))),
    }
}

/// A change that cannot fail, made once the value is wholly known.
pub(crate) fn derive(
    argument: Expr,
    change: impl Fn(&Value) -> Value + Send + Sync + 'static,
) -> Expr {
    apply(argument, move |value| Ok(value.derived_unknown().unwrap_or_else(|| change(value))))
        .unwrap_or_else(failing)
}

/// A mistake that counts only if the value is needed.
pub(crate) fn failing(error: EvalError) -> Expr {
    lazy(&Span::default(), Vec::new(), move |_, _| Err(error.clone()))
}

/// Null if the value cannot be evaluated.
pub(crate) fn lenient(value: Expr) -> Expr {
    match value.constant() {
        Some(_) => value,
        None => lazy(&value.span().clone(), vec![value], |scope, it| {
            Ok(it[0].evaluate(scope).unwrap_or_default())
        }),
    }
}

/// The first that is not null. The later ones are not evaluated.
pub(crate) fn first_set(mut choices: Vec<Expr>) -> Expr {
    choices.retain(|choice| !choice.constant().is_some_and(Value::is_null));
    match &choices[..] {
        [] => literal(Value::NULL),
        [first, rest @ ..] if rest.is_empty() || first.constant().is_some() => first.clone(),
        _ => lazy(&Span::default(), choices, |scope, choices| {
            let mut values = choices.iter().map(|choice| choice.evaluate(scope));
            values
                .find(|value| !value.as_ref().is_ok_and(Value::is_null))
                .unwrap_or(Ok(Value::NULL))
        }),
    }
}

/// Marks the value as secret, unless it is null or empty text.
pub(crate) fn secret(value: Expr) -> Expr {
    secret_if(value, |value| !value.is_null() && value.as_str() != Some(""))
}

/// Marks the value as secret if it is text.
pub(crate) fn secret_text(value: Expr) -> Expr {
    secret_if(value, |value| value.as_str().is_some_and(|text| !text.is_empty()))
}

fn secret_if(value: Expr, applies: fn(&Value) -> bool) -> Expr {
    let mark =
        move |it: &Value| Ok(if applies(it) { it.clone().into_secret() } else { it.clone() });
    apply(value, mark).unwrap_or_else(failing)
}

/// The id of a step's resource.
pub(crate) fn id_of(step: &Name) -> Expr {
    Expr::call(Span::default(), Arc::new(Read { step: step.clone(), path: &[] }), Vec::new())
}

/// An attribute of a step's resource, and then keys into it.
pub(crate) fn attribute(step: &Name, path: &'static [&'static str]) -> Expr {
    Expr::call(Span::default(), Arc::new(Read { step: step.clone(), path }), Vec::new())
}

pub(crate) fn of_stack(pick: fn(StackIdentity) -> Value) -> Expr {
    lazy(&Span::default(), Vec::new(), move |scope, _| Ok(pick(scope.stack())))
}

/// Joins texts that Rust can spell.
pub(crate) fn joined(parts: impl IntoIterator<Item = Expr>) -> Expr {
    derive(list(parts), |parts| {
        Value::from(parts.items().iter().filter_map(Value::as_str).collect::<String>())
            .marked_like(parts)
    })
}

/// The value with nothing known of the stack or its resources.
pub(crate) fn preview(expr: &Expr) -> Outcome {
    expr.evaluate(&Nowhere)
}

pub(super) fn too_large() -> EvalError {
    EvalError::new(format!(
        "this value is larger than the limit of {} MiB",
        limits::VALUE_BYTES >> 20
    ))
}

struct Closure<F>(F);

impl<F: Fn(&dyn Scope, &[Expr]) -> Outcome + Send + Sync> Function for Closure<F> {
    fn call(&self, scope: &dyn Scope, arguments: &[Expr]) -> Outcome {
        self.0(scope, arguments)
    }
}

struct Read {
    step: Name,
    path: &'static [&'static str],
}

impl Function for Read {
    fn call(&self, scope: &dyn Scope, _: &[Expr]) -> Outcome {
        let Some((name, path)) = self.path.split_first() else {
            return scope.reference(&self.step);
        };
        scope.attribute(&self.step, name, Value::list(path.iter().copied()).items())
    }

    fn references(&self, _: &dyn Scope, _: &[Expr], found: &mut Vec<Reference>) {
        found.push(Reference { resource: self.step.clone(), span: Span::default() });
    }
}

struct Nowhere;

impl Scope for Nowhere {
    fn parameter(&self, _: &str) -> Option<Value> {
        None
    }

    fn condition(&self, _: &str) -> Outcome {
        Ok(Value::unknown())
    }

    fn reference(&self, _: &str) -> Outcome {
        Ok(Value::unknown())
    }

    fn attribute(&self, _: &str, _: &str, _: &[Value]) -> Outcome {
        Ok(Value::unknown())
    }

    fn attributes(&self, _: &str) -> Outcome {
        Ok(Value::unknown())
    }

    fn facade(&self) -> Option<Value> {
        None
    }

    fn stack(&self) -> StackIdentity {
        let [name, id, project_id, region] = std::array::from_fn(|_| Value::unknown());
        StackIdentity { name, id, project_id, region }
    }

    fn warn(&self, _: Diagnostic) {}
}
