//! The functions of conditions.

use calor_model::{Data, EvalError, Expr, Scope, Value, python};

use super::call::Outcome;
use super::marks::{marked, unknown_in};
use super::{Mistake, Site, checked};

/// A condition where it is used: a boolean, a condition's name, or a function that gives either.
pub(crate) fn truth(condition: Expr) -> Expr {
    match condition.constant().and_then(Value::as_bool) {
        Some(_) => condition,
        None => checked(condition, |scope, value| holds(scope, &value)),
    }
}

pub(super) fn equals(site: &Site) -> Result<Expr, Mistake> {
    site.call(site.exactly()?, |_, [left, right]| {
        let sides = [&left, &right];
        Ok(unknown_in(sides).unwrap_or_else(|| marked(python::equal(&left, &right), sides)))
    })
}

pub(super) fn not(site: &Site) -> Result<Expr, Mistake> {
    let argument = match site.arguments.constant() {
        _ if site.version().is_cfn() => site.exactly()?,
        Some(value) if value.is_null() => {
            return Err(site.wrong_shape(site.arguments, "its argument", "a condition"));
        }
        _ => [site.arguments.clone()],
    };
    site.call(argument, |call, [condition]| {
        let value = holds(call.scope, &condition)?;
        Ok(value.as_bool().map_or_else(|| value.clone(), |flag| marked(!flag, [&value])))
    })
}

pub(super) fn and(site: &Site) -> Result<Expr, Mistake> {
    decided_by(site, false)
}

pub(super) fn or(site: &Site) -> Result<Expr, Mistake> {
    decided_by(site, true)
}

/// The first condition that is `decisive` settles it, even after an unknown one.
fn decided_by(site: &Site, decisive: bool) -> Result<Expr, Mistake> {
    site.call([site.group(site.list(2..)?)], move |call, [conditions]| {
        let mut seen = Vec::new();
        for (index, condition) in conditions.items().iter().enumerate() {
            let value = holds(call.scope, condition)
                .map_err(|error| error.at(call.span(0, &[index.into()])))?;
            if value.as_bool() == Some(decisive) {
                return Ok(marked(value, &seen));
            }
            seen.push(value);
        }
        Ok(unknown_in(&seen).unwrap_or_else(|| marked(!decisive, &seen)))
    })
}

fn holds(scope: &dyn Scope, condition: &Value) -> Outcome {
    match condition.data() {
        Data::Null => Ok(true.into()),
        Data::Bool(_) | Data::Unknown(_) => Ok(condition.clone()),
        Data::String(name) if condition.is_secret() => scope
            .condition(name)
            .map_err(|_| EvalError::new("this hidden value names no working condition")),
        Data::String(name) => scope.condition(name),
        _ => Err(EvalError::new(format!("{} is not a condition", condition.kind())).with_hint(
            "give `true`, `false`, a condition's name or a function such as `equals`".to_owned(),
        )),
    }
}
