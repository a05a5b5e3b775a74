//! A function as it runs, and the checks of its arguments' values.

use calor_model::{Data, EvalError, Expr, Map, Name, Scope, Span, Step, Value, limits, python};

use super::Definition;

/// A function as it runs.
pub(super) struct Call<'a> {
    pub definition: &'static Definition,
    pub scope: &'a dyn Scope,
    pub arguments: &'a [Expr],
}

pub(super) type Outcome = Result<Value, EvalError>;

impl Call<'_> {
    /// `problem` goes on from the function's name.
    pub(super) fn error(&self, problem: impl AsRef<str>) -> EvalError {
        EvalError::new(format!("`{}` {}", self.definition.name, problem.as_ref()))
    }

    /// As [`Call::error`], with how the function is written.
    pub(super) fn misuse(&self, problem: &str) -> EvalError {
        self.error(problem).with_hint(self.definition.hint())
    }

    pub(super) fn wrong_kind(&self, found: &Value, role: &str, wanted: &str) -> EvalError {
        let hint = match is_number_or_flag(found) && wanted.starts_with("a string") {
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

/// The item at one of Python's indexes, which count from the end when they are negative.
pub(super) fn item_at<'v>(items: &'v [Value], index: &Value) -> Option<&'v Value> {
    let index = isize::try_from(index.as_i64()?).ok()?;
    items.get(if index < 0 { items.len().checked_add_signed(index)? } else { index.unsigned_abs() })
}

pub(crate) fn is_number_or_flag(value: &Value) -> bool {
    value.as_f64().is_some() || value.as_bool().is_some()
}
