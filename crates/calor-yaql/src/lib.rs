//! The yaql query language and its standard library, as of yaql 3.2.
//!
//! yaql picks apart and reshapes JSON-like data. OpenStack's Heat, Mistral and Murano embed it.
//! This crate follows the Python implementation down to its quirks (unbounded integers, floor
//! division, ordered dictionaries, sequences that are spent after one use), so that existing
//! expressions keep their meaning. It knows nothing of templates or clouds.
//!
//! Parse an [`Expression`] once, then evaluate it with any [`Value`] bound to `$`:
//!
//! ```
//! use calor_yaql::{Expression, Limits, Value};
//!
//! let server = |name: &str, cores: i64| Value::map([("name", Value::from(name)), ("cores", Value::from(cores))]);
//! let servers = Value::list([server("web", 2), server("db", 8), server("cache", 4)]);
//!
//! let expression = Expression::parse("$.where($.cores > 2).orderBy($.name).name")?;
//! assert_eq!(expression.evaluate(&servers, &Limits::default())?, Value::list(["cache", "db"]));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Untrusted expressions
//!
//! An expression reaches no file, socket or process. [`Limits`] bounds its size, nesting, work
//! and memory, so an endless one ends in an error:
//!
//! ```
//! use calor_yaql::{ErrorKind, Expression, Limits, Value};
//!
//! let limits = Limits { steps: 10_000, ..Limits::default() };
//! let error = Expression::parse("sequence().sum()")?.evaluate(&Value::Null, &limits).unwrap_err();
//! assert_eq!(error.kind(), ErrorKind::Limit);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Secret data
//!
//! An [`EvalError`] prints types, names and literals of the expression, and never a value from
//! the data. The offending value is available from [`EvalError::detail`]. A
//! [`Value::Withheld`] cannot be read at all.
//!
//! # Checking without data
//!
//! [`Expression::unknown_functions`] finds the calls that cannot succeed.

mod error;
mod expression;
mod library;
mod limits;
mod runtime;
mod syntax;
mod value;

pub use error::{ErrorKind, EvalError, SyntaxError, UnknownFunction};
pub use expression::Expression;
pub use limits::Limits;
pub use value::Value;
