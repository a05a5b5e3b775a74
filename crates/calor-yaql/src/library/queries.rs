//! Functions that read a collection at once and give one answer.

use super::call::found_at;
use super::{BOTH, Call, Definition, METHOD, math};
use crate::error::{EvalError, Result};
use crate::runtime::{Lambda, Machine, Object, equal, operators};
use crate::syntax::Operator;

pub(super) const DEFINITIONS: &[Definition] = &[
    (BOTH, "len(collection: lazy)", count),
    (METHOD, "count(collection: iterable)", count),
    (BOTH, "any(collection: iterable, [predicate: lambda])", |c| {
        let predicate = c.optional_lambda(1).unwrap_or(Lambda::Constant(Object::Bool(true)));
        Ok(Object::Bool(first_position(c, |item| predicate.test(c.machine, item))?.is_some()))
    }),
    (BOTH, "all(collection: iterable, [predicate: lambda])", |c| {
        let fails = |item: &Object| {
            Ok(!Lambda::select(c.optional_lambda(1).as_ref(), c.machine, item)?.is_truthy())
        };
        Ok(Object::Bool(first_position(c, fails)?.is_none()))
    }),
    (METHOD, "first(collection: iterable, [default])", |c| {
        or_default(c, c.cursor(0)?.next(c.machine)?)
    }),
    (METHOD, "last(collection: iterable, [default])", |c| match c.value(0) {
        Object::List(_, items) => or_default(c, items.last().cloned()),
        _ => or_default(c, c.items(0)?.pop()),
    }),
    (METHOD, "single(collection: iterable)", |c| {
        match c.cursor(0)?.take(c.machine, 2)?.as_slice() {
            [only] => Ok(only.clone()),
            [] => Err(EvalError::value("`single` found no item")),
            _ => Err(EvalError::value("`single` found more than one item")),
        }
    }),
    (METHOD, "sum(collection: iterable, [initial])", |c| {
        fold(c, 1, |machine, total, item| operators::binary(machine, Operator::Plus, &total, &item))
    }),
    (METHOD, "max(collection: iterable, [initial])", |c| fold(c, 1, math::larger)),
    (METHOD, "min(collection: iterable, [initial])", |c| fold(c, 1, math::smaller)),
    (METHOD, "aggregate|reduce(collection: iterable, selector: lambda, [seed])", |c| {
        let selector = c.lambda(1)?;
        fold(c, 2, |machine, total, item| selector.combine(machine, &total, &item))
    }),
    (METHOD, "indexOf(collection: iterable, item)", |c| {
        first_position(c, is_wanted(c)).map(found_at)
    }),
    (METHOD, "lastIndexOf(collection: iterable, item)", |c| {
        last_position(c, is_wanted(c)).map(found_at)
    }),
    (METHOD, "indexWhere(collection: iterable, predicate: lambda)", |c| {
        first_position(c, is_wanted(c)).map(found_at)
    }),
    (METHOD, "lastIndexWhere(collection: iterable, predicate: lambda)", |c| {
        last_position(c, is_wanted(c)).map(found_at)
    }),
];

pub(super) fn empty_collection() -> EvalError {
    EvalError::value(
        "the collection is empty; pass a default or starting value as the last argument",
    )
}

fn count(c: &Call<'_>) -> Result<Object> {
    Ok(last_position(c, |_| Ok(true))?.map_or(0, |last| last + 1).into())
}

fn or_default(c: &Call<'_>, item: Option<Object>) -> Result<Object> {
    item.or_else(|| c.optional(1).cloned()).ok_or_else(empty_collection)
}

fn fold(
    c: &Call<'_>,
    seed: usize,
    step: impl Fn(&Machine, Object, Object) -> Result<Object>,
) -> Result<Object> {
    let (mut items, mut total) = (c.cursor(0)?, c.optional(seed).cloned());
    while let Some(item) = items.next(c.machine)? {
        total = Some(match total {
            Some(total) => step(c.machine, total, item)?,
            None => item,
        });
    }
    total.ok_or_else(empty_collection)
}

/// Tests an item against the second argument: a value to equal, or a predicate.
fn is_wanted(c: &Call<'_>) -> impl Fn(&Object) -> Result<bool> {
    move |item| match c.optional(1) {
        Some(wanted) => equal(c.machine, item, wanted),
        None => c.lambda(1)?.test(c.machine, item),
    }
}

fn first_position(c: &Call<'_>, test: impl Fn(&Object) -> Result<bool>) -> Result<Option<usize>> {
    let (mut items, mut index) = (c.cursor(0)?, 0);
    while let Some(item) = items.next(c.machine)? {
        if test(&item)? {
            return Ok(Some(index));
        }
        index += 1;
    }
    Ok(None)
}

fn last_position(c: &Call<'_>, test: impl Fn(&Object) -> Result<bool>) -> Result<Option<usize>> {
    let (mut items, mut index, mut found) = (c.cursor(0)?, 0, None);
    while let Some(item) = items.next(c.machine)? {
        if test(&item)? {
            found = Some(index);
        }
        index += 1;
    }
    Ok(found)
}
