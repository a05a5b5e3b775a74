//! Functions that divide a collection into lists.

use indexmap::IndexMap;

use super::call::clamp;
use super::sequences::count;
use super::{Call, Definition, METHOD};
use crate::error::{ErrorKind, EvalError, Result};
use crate::runtime::{Cursor, Key, Lambda, Machine, Mutability, Object, equal};

pub(super) const DEFINITIONS: &[Definition] = &[
    (
        METHOD,
        "groupBy(collection: iterable, keySelector: lambda, [valueSelector: lambda], [aggregator: lambda])",
        group_by,
    ),
    (METHOD, "slice(collection: iterable, length: int)", |c| {
        let (mut items, length) = (c.cursor(0)?, count(c)?);
        Ok(Cursor::new(move |machine| unless_empty(machine, items.take(machine, length)?))
            .into_stream())
    }),
    (METHOD, "splitAt(collection: iterable, index: int)", |c| {
        let mut head = c.items(0)?;
        let tail = head.split_off(clamp(c.int(1), head.len()));
        c.machine.list(Mutability::Mutable, vec![c.machine.tuple(head)?, c.machine.tuple(tail)?])
    }),
    (METHOD, "splitWhere(collection: iterable, predicate: lambda)", split_where),
    (METHOD, "sliceWhere(collection: iterable, predicate: lambda)", slice_where),
];

fn unless_empty(machine: &Machine, items: Vec<Object>) -> Result<Option<Object>> {
    if items.is_empty() { Ok(None) } else { machine.tuple(items).map(Some) }
}

/// Reads all of `source` when the first item is asked for.
fn buffered(source: Cursor) -> Cursor {
    let mut source = Some(source);
    Cursor::joined(move |machine| {
        source.take().map(|source| source.collect(machine).map(Cursor::of)).transpose()
    })
}

fn split_where(c: &Call<'_>) -> Result<Object> {
    let (mut items, is_separator) = (buffered(c.cursor(0)?), c.lambda(1)?);
    let parts = Cursor::new(move |machine| {
        let mut part = Vec::new();
        while let Some(item) = items.next(machine)? {
            if is_separator.test(machine, &item)? {
                return machine.tuple(part).map(Some);
            }
            part.push(item);
        }
        unless_empty(machine, part)
    });
    Ok(parts.into_stream())
}

fn slice_where(c: &Call<'_>) -> Result<Object> {
    let (mut items, class_of) = (buffered(c.cursor(0)?), c.lambda(1)?);
    let (mut run, mut class) = (Vec::new(), Object::Null);
    let runs = Cursor::new(move |machine| {
        while let Some(item) = items.next(machine)? {
            let previous = std::mem::replace(&mut class, class_of.apply(machine, &item)?);
            if !run.is_empty() && !equal(machine, &previous, &class)? {
                return machine.tuple(std::mem::replace(&mut run, vec![item])).map(Some);
            }
            run.push(item);
        }
        unless_empty(machine, std::mem::take(&mut run))
    });
    Ok(runs.into_stream())
}

fn group_by(c: &Call<'_>) -> Result<Object> {
    let (mut items, key_of, value_of) = (c.cursor(0)?, c.lambda(1)?, c.optional_lambda(2));
    let mut groups = IndexMap::<Key, Vec<Object>>::new();
    while let Some(item) = items.next(c.machine)? {
        let value = Lambda::select(value_of.as_ref(), c.machine, &item)?;
        groups
            .entry(Key::new(c.machine, key_of.apply(c.machine, &item)?)?)
            .or_default()
            .push(value);
    }
    let mut groups = groups.into_iter();
    let mut aggregator =
        c.optional_lambda(3).map(|lambda| Aggregator { lambda, failure: None, may_be_old: true });
    let pairs = Cursor::new(move |machine| {
        let Some((key, values)) = groups.next() else { return Ok(None) };
        let values = machine.list(Mutability::Mutable, values)?;
        match &mut aggregator {
            Some(aggregator) => aggregator.apply(machine, key.object(), values).map(Some),
            None => machine.tuple(vec![key.object(), values]).map(Some),
        }
    });
    Ok(pairs.into_stream())
}

/// An aggregator maps a group's values to one value. Before yaql 1.1.2 it mapped `[key, values]` to
/// a pair, and yaql still tries that when the present way fails.
struct Aggregator {
    lambda: Lambda,
    /// Why the present way failed, once it has.
    failure: Option<EvalError>,
    may_be_old: bool,
}

impl Aggregator {
    fn apply(&mut self, machine: &Machine, key: Object, values: Object) -> Result<Object> {
        let failure =
            match self.failure.take().map_or_else(|| self.lambda.apply(machine, &values), Err) {
                Ok(result) => {
                    // An old aggregator succeeds by accident on a group of two, and then echoes the
                    // first.
                    self.may_be_old &= match (&values, &result) {
                        (Object::List(_, a), Object::List(_, b))
                            if a.len() == 2 && b.len() == 2 =>
                        {
                            equal(machine, &a[0], &b[0])?
                        }
                        _ => false,
                    };
                    return machine.tuple(vec![key, result]);
                }
                Err(error)
                    if self.may_be_old
                        && matches!(error.kind(), ErrorKind::Arguments | ErrorKind::Index) =>
                {
                    error
                }
                Err(error) => return Err(error),
            };
        match self.lambda.apply(machine, &machine.tuple(vec![key, values])?) {
            Ok(pair) if pair.size() == Some(2) => {
                self.failure = Some(failure);
                Ok(pair)
            }
            Err(error) if error.kind() == ErrorKind::Limit => Err(error),
            _ => Err(failure),
        }
    }
}
