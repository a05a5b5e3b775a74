//! A condition in yaql, as rules and tests have them.

use calor_model::{Data, Value};
use calor_source::Node;
use calor_yaql::{ErrorKind, Expression, Limits, Value as Yaql};

use crate::strict::Strict;

/// What each resource adds to yaql's limits, as merely handing it over is work.
const STEPS_EACH: usize = 5_000;
const BYTES_EACH: usize = 64 << 10;

pub(crate) struct Query(Expression);

/// Why a query is neither true nor false.
#[derive(PartialEq, Eq, Hash)]
pub(crate) struct Doubt {
    pub(crate) reason: String,
    /// It read a value that is unknown or secret.
    pub(crate) is_withheld: bool,
}

impl Query {
    pub(crate) fn read(strict: &mut Strict, node: &Node, what: &str) -> Option<Self> {
        let text = strict.text(node, what)?;
        let mut refuse = |message| strict.error(node.span(), message, None);
        let parsed = Expression::parse(text);
        let parsed = parsed.map_err(|it| refuse(format!("this is not valid yaql: {it}"))).ok()?;
        parsed.unknown_functions().iter().for_each(|function| refuse(function.to_string()));
        if !text.contains('$') {
            refuse(format!("{what} never reads `$`, so it checks nothing"));
        }
        Some(Self(parsed))
    }

    /// Only a boolean is an answer: `[false]` and `"no"` would pass for true.
    pub(crate) fn holds(&self, data: &Yaql, resources: usize) -> Result<bool, Doubt> {
        let mut limits = Limits::default();
        limits.steps += resources * STEPS_EACH;
        limits.memory += resources * BYTES_EACH;
        let (reason, is_withheld) = match self.0.evaluate(data, &limits) {
            Ok(Yaql::Bool(answer)) => return Ok(answer),
            Ok(_) => ("it gives neither true nor false".to_owned(), false),
            Err(error) => (error.to_string(), error.kind() == ErrorKind::Withheld),
        };
        Err(Doubt { reason, is_withheld })
    }
}

/// What is unknown or secret cannot be read. `name` is what the failure then calls it.
pub(crate) fn data(name: &str, value: &Value) -> Yaql {
    match value.data() {
        _ if value.is_secret() => Yaql::Withheld(format!("`{name}` is secret").into()),
        Data::Unknown(_) => {
            Yaql::Withheld(format!("`{name}` is not known until the plan is applied").into())
        }
        Data::Null => Yaql::Null,
        Data::Bool(flag) => Yaql::Bool(*flag),
        Data::Int(number) => Yaql::Int(*number),
        Data::BigInt(number) => Yaql::BigInt(number.clone()),
        Data::Float(number) => Yaql::Float(*number),
        Data::String(text) => Yaql::String(text.clone()),
        Data::List(items) => Yaql::list(items.iter().map(|item| data(name, item))),
        Data::Map(map) => Yaql::map(map.iter().map(|(key, item)| (&**key, data(key, item)))),
    }
}
