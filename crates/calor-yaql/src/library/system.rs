//! Variables, functions, branching and booleans.

use super::dispatch::{Given, Request};
use super::{Call, Definition, FUNCTION, METHOD, Style};
use crate::error::{ErrorKind, EvalError, Result};
use crate::runtime::{Cursor, Object};

pub(super) const DEFINITIONS: &[Definition] = &[
    (FUNCTION, "let(*values, **variables)", bind),
    (FUNCTION, "with(*values)", bind),
    (METHOD, "unpack(sequence: iterable, *names: string)", unpack),
    (FUNCTION, "def(name: string, func: lambda)", |c| {
        Ok(Object::Context(c.scope.with_function(defined_name(c.text(0)?), c.lambda(1)?)))
    }),
    (FUNCTION, "call(name: string, args: list, kwargs: dict, [receiver])", call_by_name),
    (METHOD, "assert(obj, condition: lambda, [message: string])", assert),
    (FUNCTION, "bool(value)", |c| c.is(Object::is_truthy)),
    (FUNCTION, "isBoolean(value)", |c| c.is(|value| matches!(value, Object::Bool(_)))),
    (FUNCTION, "switch(*cases: rule)", switch),
    (FUNCTION, "selectCase(*conditions: lambda)", |c| {
        Ok(true_cases(c).next(c.machine)?.unwrap_or_else(|| c.rest.len().into()))
    }),
    (FUNCTION, "selectAllCases(*conditions: lambda)", |c| Ok(true_cases(c).into_stream())),
    (FUNCTION, "examine(*conditions: lambda)", |c| {
        Ok(outcomes(c).map(|_, outcome| Ok(Object::Bool(outcome.is_truthy()))).into_stream())
    }),
    (METHOD, "switchCase(case: int, *results: lambda)", |c| {
        let results = c.rest_lambdas();
        let chosen =
            usize::try_from(c.int(0)).ok().and_then(|case| results.get(case)).or(results.last());
        chosen.map_or(Ok(Object::Null), |result| result.force(c.machine))
    }),
    (FUNCTION, "coalesce(*values: lambda)", |c| {
        Ok(outcomes(c).filter(|_, value| Ok(!value.is_null())).next(c.machine)?.unwrap_or_default())
    }),
];

/// The name under which `def` files a function: yaql turns `my_function` into `myFunction`.
pub(crate) fn defined_name(written: &str) -> String {
    let mut name = String::new();
    let mut chars = written.trim_end_matches('_').chars();
    while let Some(c) = chars.next() {
        match c {
            '_' if !name.is_empty() => {
                name.extend(chars.next().into_iter().flat_map(char::to_uppercase))
            }
            _ => name.push(c),
        }
    }
    name
}

fn bind(c: &Call<'_>) -> Result<Object> {
    Ok(Object::Context(c.scope.with(c.rest_values(), c.named.clone())))
}

fn unpack(c: &Call<'_>) -> Result<Object> {
    let names = c.rest_texts()?;
    let sequence = c.value(0);
    let mut cursor = Cursor::over(&sequence)?;
    let items = cursor.take(c.machine, names.len() + 1)?;
    if names.is_empty() {
        // yaql looks at one item first, which a sequence with no length does not give again.
        let items = if sequence.is_list() || sequence.is_set() {
            c.items(0)?
        } else {
            cursor.collect(c.machine)?
        };
        return Ok(Object::Context(c.scope.with(items, Vec::new())));
    }
    if items.len() != names.len() {
        let (count, amount) =
            (names.len(), if items.len() < names.len() { "fewer" } else { "more" });
        return Err(EvalError::value(format!(
            "`unpack` has {count} names but the collection has {amount} items"
        )));
    }
    let names = names.into_iter().map(|name| name.strip_prefix('$').unwrap_or(name).into());
    Ok(Object::Context(c.scope.with(Vec::new(), names.zip(items).collect())))
}

fn call_by_name(c: &Call<'_>) -> Result<Object> {
    let _level = c.machine.descend()?;
    let style = if c.optional(3).is_some() { Style::Method } else { Style::Function };
    let positional = c.optional(3).cloned().into_iter().chain(c.items(1)?);
    let mut arguments: Vec<_> = positional.map(|value| Given::evaluated(None, value)).collect();
    for (name, value) in c.entries(2)? {
        value.readable()?;
        let Object::String(name) = name.object() else {
            return Err(EvalError::value("the names of arguments must be strings"));
        };
        arguments.push(Given::evaluated(Some(name), value.clone()));
    }
    let name = c.text(0)?;
    let mut request = Request { machine: c.machine, scope: c.scope, style, arguments };
    request.run(name.trim_end_matches('_'))?.ok_or_else(|| {
        EvalError::new(ErrorKind::UnknownFunction, "`call` names something that does not exist")
            .with_detail(&**name)
    })
}

fn assert(c: &Call<'_>) -> Result<Object> {
    let subject = if c.value(0).is_lazy() { c.cursor(0)?.memorize() } else { c.value(0) };
    if c.lambda(1)?.test(c.machine, &subject)? {
        return Ok(subject);
    }
    let failure =
        |suffix: &str| EvalError::new(ErrorKind::Assertion, format!("assertion failed{suffix}"));
    Err(match (c.literal(2), c.optional_text(2)?) {
        (Some(message), _) => failure(&format!(": {message}")),
        (None, Some(computed)) => failure("").with_detail(&**computed),
        (None, None) => failure(""),
    })
}

fn switch(c: &Call<'_>) -> Result<Object> {
    for (condition, result) in c.rules() {
        if condition.force(c.machine)?.is_truthy() {
            return result.force(c.machine);
        }
    }
    Ok(Object::Null)
}

/// The values of the arguments, each computed when it is asked for.
fn outcomes(c: &Call<'_>) -> Cursor {
    let mut lambdas = c.rest_lambdas().into_iter();
    Cursor::new(move |machine| lambdas.next().map(|lambda| lambda.force(machine)).transpose())
}

fn true_cases(c: &Call<'_>) -> Cursor {
    let mut conditions = c.rest_lambdas().into_iter().enumerate();
    Cursor::new(move |machine| {
        for (index, condition) in &mut conditions {
            if condition.force(machine)?.is_truthy() {
                return Ok(Some(index.into()));
            }
        }
        Ok(None)
    })
}
