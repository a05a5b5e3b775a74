//! What can go wrong with an expression.

use std::fmt;

pub(crate) type Result<T, E = EvalError> = std::result::Result<T, E>;

/// The text is not a yaql expression.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    message: String,
    offset: usize,
}

impl SyntaxError {
    pub(crate) fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { message: message.into(), offset }
    }

    /// Where the fault is, in bytes from the start of the expression.
    pub fn offset(&self) -> usize {
        self.offset
    }
}

/// A call to a function or method that does not exist. It fails if evaluation reaches it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct UnknownFunction {
    pub name: String,
    /// Whether it is called as `receiver.name()`.
    pub is_method: bool,
    /// Where the name is, in bytes from the start of the expression.
    pub offset: usize,
    /// What the author may have meant.
    pub hint: Option<String>,
}

impl fmt::Display for UnknownFunction {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "there is no {} `{}`",
            if self.is_method { "method" } else { "function" },
            self.name
        )?;
        self.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

/// The class of an [`EvalError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// One of the [`Limits`](crate::Limits) was reached.
    Limit,
    /// No function, method or property has the name.
    UnknownFunction,
    /// A function or operator does not take arguments of these types, or this many.
    Arguments,
    /// A list has no such position.
    Index,
    /// A dictionary has no such key.
    Key,
    /// A value is unfit for the operation, such as a divisor of zero.
    Value,
    /// The condition of an `assert` was false.
    Assertion,
    /// A [`Value::Withheld`](crate::Value::Withheld) was read.
    Withheld,
}

/// Evaluation failed. Neither `Display` nor `Debug` shows a value from the data.
#[derive(Clone, thiserror::Error)]
#[error("{}", .0.message)]
pub struct EvalError(Box<Failure>);

#[derive(Clone)]
struct Failure {
    kind: ErrorKind,
    message: String,
    offset: Option<usize>,
    detail: Option<String>,
}

impl EvalError {
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// Where the failing operation is, in bytes from the start of the expression.
    pub fn offset(&self) -> Option<usize> {
        self.0.offset
    }

    /// The value at fault, such as a missing key. It comes from the data, so it may be secret.
    pub fn detail(&self) -> Option<&str> {
        self.0.detail.as_deref()
    }

    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Failure { kind, message: message.into(), offset: None, detail: None }))
    }

    pub(crate) fn value(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Value, message)
    }

    pub(crate) fn with_detail(mut self, detail: impl Into<String>) -> Self {
        self.0.detail = Some(detail.into());
        self
    }

    /// Places the error, unless an inner operation already has.
    pub(crate) fn at(mut self, offset: usize) -> Self {
        self.0.offset.get_or_insert(offset);
        self
    }
}

impl fmt::Debug for EvalError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Failure { kind, message, offset, .. } = &*self.0;
        f.debug_struct("EvalError")
            .field("kind", kind)
            .field("message", message)
            .field("offset", offset)
            .finish()
    }
}
