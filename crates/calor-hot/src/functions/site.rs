//! A function as it is written: the checks of its arguments' shapes, and the expression for it.

use std::cell::RefCell;
use std::ops::RangeBounds;
use std::sync::Arc;

use calor_model::{
    Diagnostic, Entry, EvalError, Expr, ExprKind, Function, Reference, Scope, Span, Value,
};

use super::Definition;
use super::call::{Call, Outcome};
use crate::report::one_of;
use crate::template::Context;
use crate::version::Version;

/// A function as it is written in a template.
pub(crate) struct Site<'a> {
    pub definition: &'static Definition,
    /// Where its name stands.
    pub span: &'a Span,
    pub arguments: &'a Expr,
    pub context: &'a Arc<Context>,
    /// The key of the file that it is in.
    pub file: &'a str,
    pub is_in_condition: bool,
    pub warnings: RefCell<Vec<Diagnostic>>,
}

/// A function that is wrong whatever its arguments' values are.
pub(crate) struct Mistake {
    pub diagnostic: Box<Diagnostic>,
    pub stage: Stage,
}

/// When Heat notices a mistake.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Stage {
    /// As it reads the template, so even in a resource that a condition leaves out.
    Reading,
    /// As it checks the resources that it will make.
    Checking,
}

impl Site<'_> {
    pub(super) fn version(&self) -> Version {
        self.context.version
    }

    /// A call that evaluates `arguments` and gives their values to `run`.
    pub(super) fn call<const N: usize>(
        &self,
        arguments: [Expr; N],
        run: impl Fn(&Call, [Value; N]) -> Outcome + Send + Sync + 'static,
    ) -> Result<Expr, Mistake> {
        Ok(self.build(arguments, run, false))
    }

    /// As [`Site::call`], for a function whose first argument names a resource that it reads.
    pub(super) fn call_on_resource<const N: usize>(
        &self,
        arguments: [Expr; N],
        run: impl Fn(&Call, [Value; N]) -> Outcome + Send + Sync + 'static,
    ) -> Result<Expr, Mistake> {
        Ok(self.build(arguments, run, true))
    }

    /// The arguments, which must be written as a list with a length in `lengths`.
    pub(super) fn list(&self, lengths: impl RangeBounds<usize>) -> Result<&[Expr], Mistake> {
        match self.arguments.kind() {
            ExprKind::List(items) if lengths.contains(&items.len()) => Ok(items),
            ExprKind::List(items) => {
                let plural = if items.len() == 1 { "" } else { "s" };
                Err(self
                    .mistake(self.span, format!("cannot take {} argument{plural}", items.len())))
            }
            _ => Err(self.wrong_shape(self.arguments, "its arguments", "a list")),
        }
    }

    /// The arguments, which must be written as a list of exactly `N`.
    pub(super) fn exactly<const N: usize>(&self) -> Result<[Expr; N], Mistake> {
        let items = self.list(N..=N)?;
        Ok(std::array::from_fn(|index| items[index].clone()))
    }

    /// Some of the arguments, as one list. An `if` can then leave itself out.
    pub(super) fn group(&self, items: &[Expr]) -> Expr {
        Expr::new(self.arguments.span().clone(), ExprKind::List(items.to_vec()))
    }

    /// The argument `key`, which must be written in a map.
    pub(super) fn field(&self, key: &str) -> Result<Expr, Mistake> {
        let entries = self.entries()?;
        self.arguments.entry(key).map(|entry| entry.value.clone()).ok_or_else(|| {
            let near =
                entries.iter().find(|entry| calor_model::closest(&entry.key, [key]).is_some());
            self.mistake(near.map_or(self.span, |entry| &entry.key_span), format!("needs `{key}`"))
        })
    }

    /// Refuses the first key of the arguments that is not `allowed`.
    pub(super) fn only_fields(&self, allowed: &[&str]) -> Result<(), Mistake> {
        let entries = self.entries()?;
        entries.iter().find(|entry| !allowed.contains(&&*entry.key)).map_or(Ok(()), |entry| {
            let mut mistake = self.mistake(&entry.key_span, format!("takes no `{}`", entry.key));
            mistake.diagnostic.hint = Some(one_of(&entry.key, allowed));
            Err(mistake)
        })
    }

    /// Warns of a key in the arguments that Heat passes over.
    pub(super) fn warn_of_other_fields(&self, allowed: &[&str]) {
        if let Err(Mistake { diagnostic, .. }) = self.only_fields(allowed) {
            let message = format!("{}, so it is ignored", diagnostic.message);
            self.warn(Diagnostic::warning(&diagnostic.span, message).with_hint(diagnostic.hint));
        }
    }

    pub(super) fn warn(&self, warning: Diagnostic) {
        self.warnings.borrow_mut().push(warning);
    }

    pub(super) fn wrong_shape(&self, found: &Expr, role: &str, wanted: &str) -> Mistake {
        let kind = match found.kind() {
            ExprKind::Literal(value) => value.kind(),
            ExprKind::List(_) => "a list",
            ExprKind::Map(_) => "a map",
            _ => "another function",
        };
        self.mistake(self.span, format!("needs {wanted} as {role}, not {kind}"))
    }

    /// `problem` goes on from the function's name.
    pub(super) fn mistake(&self, span: &Span, problem: String) -> Mistake {
        let error = Diagnostic::error(span, format!("`{}` {problem}", self.definition.name));
        error.with_hint(self.definition.hint()).into()
    }

    fn entries(&self) -> Result<&[Entry], Mistake> {
        match self.arguments.kind() {
            ExprKind::Map(entries) => Ok(entries),
            _ => Err(self.wrong_shape(self.arguments, "its arguments", "a map")),
        }
    }

    fn build<const N: usize>(
        &self,
        arguments: [Expr; N],
        run: impl Fn(&Call, [Value; N]) -> Outcome + Send + Sync + 'static,
        reads_resource: bool,
    ) -> Expr {
        let definition = self.definition;
        let function = move |scope: &dyn Scope, arguments: &[Expr]| {
            let mut errors = Vec::new();
            let values: [Value; N] =
                std::array::from_fn(|index| arguments[index].evaluate_all(scope, &mut errors));
            // A mistake that refuses the stack must not hide behind one that only fails an output.
            match errors.into_iter().min_by_key(|error| !error.refuses_stack) {
                Some(error) => Err(error),
                None => {
                    let read = values.iter().map(Value::weight).sum::<usize>();
                    scope.spend(read / calor_model::limits::BYTES_PER_STEP, 0)?;
                    run(&Call { definition, scope, arguments }, values)
                }
            }
        };
        Expr::call(
            self.span.clone(),
            Arc::new(Closure { function, reads_resource }),
            arguments.into(),
        )
    }
}

impl Mistake {
    pub(crate) fn on_checking(self) -> Self {
        Self { stage: Stage::Checking, ..self }
    }
}

impl From<Diagnostic> for Mistake {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic: diagnostic.into(), stage: Stage::Reading }
    }
}

/// An expression that refuses the stack if it is ever reached.
pub(crate) fn failing(diagnostic: Diagnostic) -> Expr {
    let span = diagnostic.span.clone();
    let function =
        move |_: &dyn Scope, _: &[Expr]| Err(EvalError::from(diagnostic.clone()).refusing_stack());
    Expr::call(span, Arc::new(Closure { function, reads_resource: false }), Vec::new())
}

/// `inner`, with its value passed through `check` once it is known. Any failure refuses the stack.
pub(crate) fn checked(
    inner: Expr,
    check: impl Fn(&dyn Scope, Value) -> Outcome + Send + Sync + 'static,
) -> Expr {
    let function = move |scope: &dyn Scope, arguments: &[Expr]| {
        let check = |value: Value| if value.is_unknown() { Ok(value) } else { check(scope, value) };
        arguments[0].evaluate(scope).and_then(check).map_err(EvalError::refusing_stack)
    };
    Expr::call(
        inner.span().clone(),
        Arc::new(Closure { function, reads_resource: false }),
        vec![inner],
    )
}

struct Closure<F> {
    function: F,
    reads_resource: bool,
}

impl<F: Fn(&dyn Scope, &[Expr]) -> Outcome + Send + Sync> Function for Closure<F> {
    fn call(&self, scope: &dyn Scope, arguments: &[Expr]) -> Outcome {
        (self.function)(scope, arguments)
    }

    fn references(&self, scope: &dyn Scope, arguments: &[Expr], found: &mut Vec<Reference>) {
        if let Some(argument) = arguments.first().filter(|_| self.reads_resource)
            && let Some(name) = argument.evaluate(scope).unwrap_or_default().as_str()
        {
            found.push(Reference { resource: name.into(), span: argument.span().clone() });
        }
    }
}
