//! The types whose resources are modules that they write themselves.

pub(crate) mod batches;
mod chain;
mod index;
mod removal;
pub(crate) mod resource_group;

use calor_core::{Group, Members};
use calor_model::{EvalError, Expr, Problem, Resource, Step, Value};

pub(super) use chain::ResourceChain;
pub(super) use resource_group::{ResourceGroup, without_nulls};

/// The attributes that every group has. Any other name is asked of each member.
fn attribute(members: &dyn Members, name: &str, path: &[Value]) -> Result<Value, EvalError> {
    let of_each = |name: &str, path: &[Value]| {
        let values =
            members.names().into_iter().map(|member| members.attribute(&member, name, path));
        values.collect::<Result<Vec<_>, _>>()
    };
    match name {
        "refs" => Ok(members.references()?.select(path)),
        "attributes" => {
            let (wanted, path) = path.split_first().unwrap_or((&Value::NULL, path));
            let Some(name) = wanted.as_str() else {
                let error = EvalError::new(
                    "`attributes` must be followed by the name of the members' attribute",
                );
                return wanted.derived_unknown().ok_or(error);
            };
            Ok(Value::map(members.names().into_iter().zip(of_each(name, path)?)))
        }
        _ => Ok(of_each(name, path)?.into()),
    }
}

/// The `refs_map` attribute.
pub(crate) fn references_by_name(members: &dyn Members) -> Result<Value, EvalError> {
    Ok(Value::map(members.names().into_iter().zip(members.references()?.items().iter().cloned())))
}

/// A member whose type was written at `type_at`.
pub(crate) fn member(
    group: &Group<'_>,
    type_name: &Value,
    type_at: &Expr,
    properties: Expr,
) -> Resource {
    let (name, span) = (type_name.as_str().unwrap_or_default(), type_at.span().or(group.span));
    Resource {
        is_type_secret: type_name.is_secret(),
        ..Resource::new(group.span.clone(), name.into(), span.clone(), properties)
    }
}

pub(crate) fn written<'a>(group: &Group<'a>, keys: &[&str]) -> &'a Expr {
    group.written.locate(&keys.iter().map(|key| Step::from(*key)).collect::<Vec<_>>())
}

/// `property` is what asks for that many members.
pub(crate) fn check_room(
    group: &Group<'_>,
    property: &str,
    members: usize,
) -> Result<(), Vec<Problem>> {
    if members <= group.room {
        return Ok(());
    }
    let message = format!(
        "`{property}` takes the stack past the limit of {} resources",
        group.most_resources
    );
    Err(vec![
        Problem::error([property], message).with_hint("split it into several stacks".to_owned()),
    ])
}
