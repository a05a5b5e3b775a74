//! What every function is built from: the place where it is written, and a call of it.

use std::cell::RefCell;
use std::ops::RangeBounds;
use std::sync::Arc;

use calor_model::{
    Data, Diagnostic, EvalError, Expr, ExprKind, Function, Map, Name, Reference, Scope, Span, Step,
    Value, limits, python,
};

use super::Definition;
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

/// A function as it runs.
pub(super) struct Call<'a> {
    pub definition: &'static Definition,
    pub scope: &'a dyn Scope,
    arguments: &'a [Expr],
}

pub(super) type Outcome = Result<Value, EvalError>;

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
        let ExprKind::Map(entries) = self.arguments.kind() else {
            return Err(self.wrong_shape(self.arguments, "its arguments", "a map"));
        };
        self.arguments.entry(key).map(|entry| entry.value.clone()).ok_or_else(|| {
            let near =
                entries.iter().find(|entry| calor_model::closest(&entry.key, [key]).is_some());
            self.mistake(near.map_or(self.span, |entry| &entry.key_span), format!("needs `{key}`"))
        })
    }

    /// Refuses the first key of the arguments that is not `allowed`.
    pub(super) fn only_fields(&self, allowed: &[&str]) -> Result<(), Mistake> {
        let ExprKind::Map(entries) = self.arguments.kind() else {
            return Err(self.wrong_shape(self.arguments, "its arguments", "a map"));
        };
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

    fn build<const N: usize>(
        &self,
        arguments: [Expr; N],
        run: impl Fn(&Call, [Value; N]) -> Outcome + Send + Sync + 'static,
        reads_resource: bool,
    ) -> Expr {
        let definition = self.definition;
        let function = move |scope: &dyn Scope, arguments: &[Expr]| {
            let mut errors = Vec::new();
            let values =
                std::array::from_fn(|index| arguments[index].evaluate_all(scope, &mut errors));
            // A mistake that refuses the stack must not hide behind one that only fails an output.
            match errors.into_iter().min_by_key(|error| !error.refuses_stack) {
                Some(error) => Err(error),
                None => run(&Call { definition, scope, arguments }, values),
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

impl Call<'_> {
    /// `problem` goes on from the function's name.
    pub(super) fn error(&self, problem: impl AsRef<str>) -> EvalError {
        EvalError::new(format!("`{}` {}", self.definition.name, problem.as_ref()))
    }

    pub(super) fn wrong_kind(&self, found: &Value, role: &str, wanted: &str) -> EvalError {
        let is_scalar = found.as_f64().is_some() || found.as_bool().is_some();
        let hint = match is_scalar && wanted.starts_with("a string") {
            true => "put it in quotes, or give its parameter the type `string`".to_owned(),
            false => self.definition.hint(),
        };
        self.error(format!("needs {wanted} as {role}, not {}", found.kind())).with_hint(hint)
    }

    pub(super) fn text<'v>(&self, value: &'v Value, role: &str) -> Result<&'v str, EvalError> {
        value.as_str().ok_or_else(|| self.wrong_kind(value, role, "a string"))
    }

    pub(super) fn list<'v>(&self, value: &'v Value, role: &str) -> Result<&'v [Value], EvalError> {
        value.as_list().ok_or_else(|| self.wrong_kind(value, role, "a list"))
    }

    /// A map's entries. Null has none.
    pub(super) fn map<'v>(&self, value: &'v Value, role: &str) -> Result<&'v Map, EvalError> {
        match value.as_map().is_some() || value.is_null() {
            true => Ok(value.entries()),
            false => Err(self.wrong_kind(value, role, "a map")),
        }
    }

    /// A computed key. One that is not text takes JSON's spelling.
    pub(super) fn key(&self, key: &Value) -> Result<Name, EvalError> {
        match key.data() {
            Data::String(text) => Ok(text.clone()),
            Data::List(_) | Data::Map(_) => Err(self.wrong_kind(key, "a key", "a string")),
            _ => Ok(python::dumps(key).into()),
        }
    }

    /// Where the part at `path` of the argument `index` was written, as nearly as can be told.
    pub(super) fn span(&self, index: usize, path: &[Step]) -> &Span {
        self.arguments[index].locate(path).span()
    }

    /// Whether the argument `index` reads `resource`.
    pub(super) fn reads(&self, index: usize, resource: &str) -> bool {
        let mut found = Vec::new();
        self.arguments[index].references(self.scope, &mut found);
        found.iter().any(|reference| &*reference.resource == resource)
    }

    /// Refuses before a result of `bytes` is built, if that is too many.
    pub(super) fn check_size(&self, bytes: usize) -> Result<(), EvalError> {
        if bytes <= limits::VALUE_BYTES {
            return Ok(());
        }
        let problem =
            format!("would build more than the limit of {} MiB", limits::VALUE_BYTES >> 20);
        Err(self.error(problem).refusing_stack())
    }
}

/// What each item of a list counts towards the limit on a value's size, beyond its text.
pub(super) const ITEM_BYTES: usize = 32;

/// The unknown result of a call, if any of `inputs` is unknown even in part.
pub(super) fn unknown_in<'v>(inputs: impl IntoIterator<Item = &'v Value> + Clone) -> Option<Value> {
    Some(marked(inputs.clone().into_iter().find_map(Value::derived_unknown)?, inputs))
}

/// The unknown result of a call, if not even the shape of one of `inputs` is known.
pub(super) fn unknown_among<'v>(
    inputs: impl IntoIterator<Item = &'v Value> + Clone,
) -> Option<Value> {
    inputs.clone().into_iter().any(Value::is_unknown).then(|| unknown_in(inputs)).flatten()
}

/// `result`, secret if any of `inputs` holds a secret.
pub(super) fn marked<'v>(
    result: impl Into<Value>,
    inputs: impl IntoIterator<Item = &'v Value>,
) -> Value {
    inputs.into_iter().fold(result.into(), Value::marked_like)
}

/// The item at one of Python's indexes, which count from the end when they are negative.
pub(super) fn item_at<'v>(items: &'v [Value], index: &Value) -> Option<&'v Value> {
    let index = isize::try_from(index.as_i64()?).ok()?;
    items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs() })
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
