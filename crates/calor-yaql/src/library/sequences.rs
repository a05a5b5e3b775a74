//! Functions that give a lazy sequence. Nothing is read or computed until an item is asked for.

use std::cmp::Ordering;
use std::collections::VecDeque;

use super::queries::empty_collection;
use super::{BOTH, Call, Definition, FUNCTION, METHOD};
use crate::error::{EvalError, Result};
use crate::runtime::set::Members;
use crate::runtime::{Cursor, Key, Lambda, Machine, Mutability, Object, number};
use crate::syntax::Operator;

pub(super) const DEFINITIONS: &[Definition] = &[
    // Sources
    (FUNCTION, "range(stop: int)", |c| {
        range(c.machine, Object::Int(0), c.value(0), Object::Int(1))
    }),
    (FUNCTION, "range(start: int, stop: int, [step: int])", |c| {
        range(c.machine, whole(c, 0, 0), c.value(1), whole(c, 2, 1))
    }),
    (FUNCTION, "sequence([start: int], [step: int])", |c| {
        Ok(count_from(whole(c, 0, 0), whole(c, 1, 1)).into_stream())
    }),
    (METHOD, "repeat(value, [times: int])", |c| {
        let (value, times) = (c.value(0), usize::try_from(c.int_or(1, -1)).unwrap_or(usize::MAX));
        Ok(Cursor::indexed(move |_, index| Ok((index < times).then(|| value.clone())))
            .into_stream())
    }),
    (METHOD, "cycle(collection: iterable)", cycle),
    (
        FUNCTION,
        "generate(initial, predicate: lambda, producer: lambda, [selector: lambda], [decycle: bool])",
        generate,
    ),
    (
        FUNCTION,
        "generateMany(initial, producer: lambda, [selector: lambda], [decycle: bool], [depthFirst: bool])",
        generate_many,
    ),
    // Item by item
    (METHOD, "where|filter(collection: iterable, predicate: lambda)", |c| {
        let predicate = c.lambda(1)?;
        Ok(c.cursor(0)?.filter(move |machine, item| predicate.test(machine, item)).into_stream())
    }),
    (METHOD, "select|map(collection: iterable, selector: lambda)", |c| {
        selected(c, c.cursor(0)?, 1)
    }),
    (METHOD, "selectMany(collection: iterable, selector: lambda)", select_many),
    (METHOD, "flatten(collection: iterable)", |c| {
        Ok(c.cursor(0)?.flatten(Object::is_iterable).into_stream())
    }),
    (BOTH, "distinct(collection: iterable, [keySelector: lambda])", |c| {
        let (selector, mut seen) = (c.optional_lambda(1), Some(Members::new()));
        let is_first = move |machine: &Machine, item: &Object| {
            is_new(machine, &mut seen, &Lambda::select(selector.as_ref(), machine, item)?)
        };
        Ok(c.cursor(0)?.filter(is_first).into_stream())
    }),
    (BOTH, "enumerate(collection: iterable, [start: int])", |c| {
        let numbers = count_from(whole(c, 1, 0), Object::Int(1));
        Ok(zip(vec![numbers, c.cursor(0)?], Mutability::Mutable))
    }),
    (METHOD, "accumulate(collection: iterable, selector: lambda, [seed])", accumulate),
    // Parts
    (METHOD, "skip(collection: iterable, count: int)", |c| {
        let count = count(c)?;
        Ok(by_position(c.cursor(0)?, move |position| position >= count as i64).into_stream())
    }),
    (METHOD, "take|limit(collection: iterable, count: int)", |c| {
        let (mut items, count) = (c.cursor(0)?, count(c)?);
        Ok(Cursor::indexed(
            move |machine, index| if index < count { items.next(machine) } else { Ok(None) },
        )
        .into_stream())
    }),
    (METHOD, "takeWhile(collection: iterable, predicate: lambda)", |c| {
        let predicate = c.lambda(1)?;
        Ok(take_while(c.cursor(0)?, move |machine, item| predicate.test(machine, item))
            .into_stream())
    }),
    (METHOD, "skipWhile(collection: iterable, predicate: lambda)", |c| {
        let (predicate, mut has_started) = (c.lambda(1)?, false);
        let keep = move |machine: &Machine, item: &Object| {
            has_started = has_started || !predicate.test(machine, item)?;
            Ok(has_started)
        };
        Ok(c.cursor(0)?.filter(keep).into_stream())
    }),
    // Edits
    (METHOD, "delete(collection: iterable, position: int, [count: int])", |c| {
        replace(c, Cursor::of(Vec::new()), 2)
    }),
    (METHOD, "replace(collection: iterable, position: int, value, [count: int])", |c| {
        replace(c, Cursor::of(vec![c.value(2)]), 3)
    }),
    (
        METHOD,
        "replaceMany(collection: iterable, position: int, values: iterable, [count: int])",
        |c| replace(c, c.cursor(2)?, 3),
    ),
    (METHOD, "insert(collection: sequence, position: int, value)", |c| {
        insert(c, Cursor::of((c.int(1) >= 0).then(|| c.value(2)).into_iter().collect()))
    }),
    (METHOD, "insertMany(collection: iterable, position: int, values: iterable)", |c| {
        insert(c, c.cursor(2)?)
    }),
    // Several collections
    (BOTH, "append(collection: iterable, *items)", |c| {
        Ok(Cursor::chain(vec![c.cursor(0)?, Cursor::of(c.rest_values())]).into_stream())
    }),
    (BOTH, "concat(first: iterable, *more: iterable)", |c| {
        Ok(Cursor::chain(all_cursors(c)?).into_stream())
    }),
    (METHOD, "zip(first: iterable, *more: iterable)", |c| {
        Ok(zip(all_cursors(c)?, Mutability::Frozen))
    }),
    (METHOD, "zipLongest(first: iterable, *more: iterable, **default)", zip_longest),
    (
        METHOD,
        "join(collection1: iterable, collection2: iterable, predicate: lambda, selector: lambda)",
        join,
    ),
    // Reading more than once
    (METHOD, "memorize(collection: iterable)", |c| memorize(c.value(0))),
    (METHOD, "defaultIfEmpty(collection: iterable, default: iterable)", |c| {
        let collection = memorize(c.value(0))?;
        match (Cursor::over(&collection)?.next(c.machine)?, c.value(1)) {
            (Some(_), _) => Ok(collection),
            (None, default) if default.is_list() || default.is_set() => Ok(default),
            (None, _) => Ok(c.cursor(1)?.into_stream()),
        }
    }),
];

/// An integer argument of any size, with a boolean made 0 or 1.
fn whole(c: &Call<'_>, index: usize, default: i64) -> Object {
    c.optional(index).and_then(number::integer).map_or(Object::Int(default), Object::from)
}

pub(super) fn count(c: &Call<'_>) -> Result<usize> {
    usize::try_from(c.int(1)).map_err(|_| EvalError::value("the number of items is negative"))
}

fn count_from(mut current: Object, step: Object) -> Cursor {
    Cursor::new(move |machine| {
        let next = number::arithmetic(machine, Operator::Plus, &current, &step)?;
        Ok(Some(std::mem::replace(&mut current, next)))
    })
}

fn range(machine: &Machine, start: Object, stop: Object, step: Object) -> Result<Object> {
    let direction = number::compare(machine, &step, &Object::Int(0))?;
    if direction == Some(Ordering::Equal) {
        return Err(EvalError::value("the step of `range` is zero"));
    }
    Ok(take_while(count_from(start, step), move |machine, item| {
        Ok(number::compare(machine, &stop, item)? == direction)
    })
    .into_stream())
}

fn take_while(
    mut items: Cursor,
    mut test: impl FnMut(&Machine, &Object) -> Result<bool> + 'static,
) -> Cursor {
    Cursor::new(move |machine| match items.next(machine)? {
        Some(item) if test(machine, &item)? => Ok(Some(item)),
        _ => Ok(None),
    })
}

fn by_position(items: Cursor, keep: impl Fn(i64) -> bool + 'static) -> Cursor {
    let mut position = -1;
    items.filter(move |_, _| {
        position += 1;
        Ok(keep(position))
    })
}

fn memorize(collection: Object) -> Result<Object> {
    Ok(if collection.is_list() || collection.is_set() {
        collection
    } else {
        Cursor::over(&collection)?.memorize()
    })
}

fn cycle(c: &Call<'_>) -> Result<Object> {
    let items = memorize(c.value(0))?;
    let rounds = move |machine: &Machine| {
        Cursor::over(&items)?.next(machine)?.map(|_| Cursor::over(&items)).transpose()
    };
    Ok(Cursor::joined(rounds).into_stream())
}

/// Applies the selector at `index`, if it was given.
fn selected(c: &Call<'_>, items: Cursor, index: usize) -> Result<Object> {
    let selector = c.optional_lambda(index);
    Ok(items
        .map(move |machine, item| Lambda::select(selector.as_ref(), machine, &item))
        .into_stream())
}

fn select_many(c: &Call<'_>) -> Result<Object> {
    let (mut items, selector) = (c.cursor(0)?, c.lambda(1)?);
    let parts = move |machine: &Machine| {
        let Some(item) = items.next(machine)? else { return Ok(None) };
        let part = selector.apply(machine, &item)?;
        Ok(Some(if part.is_iterable() { Cursor::over(&part)? } else { Cursor::of(vec![part]) }))
    };
    Ok(Cursor::joined(parts).into_stream())
}

/// With no record of what was seen, everything is new.
fn is_new(machine: &Machine, seen: &mut Option<Members>, item: &Object) -> Result<bool> {
    seen.as_mut().map_or(Ok(true), |seen| Ok(seen.insert(Key::new(machine, item.clone())?)))
}

fn generate(c: &Call<'_>) -> Result<Object> {
    let (mut current, predicate, producer) = (c.value(0), c.lambda(1)?, c.lambda(2)?);
    let mut seen = c.flag(4).then(Members::new);
    let items = Cursor::indexed(move |machine, index| {
        if index > 0 {
            current = producer.apply(machine, &current)?;
        }
        Ok((predicate.test(machine, &current)? && is_new(machine, &mut seen, &current)?)
            .then(|| current.clone()))
    });
    selected(c, items, 3)
}

fn generate_many(c: &Call<'_>) -> Result<Object> {
    let (producer, mut seen, is_depth_first) =
        (c.lambda(1)?, c.flag(3).then(Members::new), c.flag(4));
    let (mut queue, mut previous) = (VecDeque::from([c.value(0)]), None);
    let items = Cursor::new(move |machine| {
        if let Some(parent) = previous.take() {
            let children = Cursor::over(&producer.apply(machine, &parent)?)?.collect(machine)?;
            let added = children.len();
            queue.extend(children);
            queue.rotate_right(if is_depth_first { added } else { 0 });
        }
        while previous.is_none()
            && let Some(item) = queue.pop_front()
        {
            previous = is_new(machine, &mut seen, &item)?.then_some(item);
        }
        Ok(previous.clone())
    });
    selected(c, items, 2)
}

fn accumulate(c: &Call<'_>) -> Result<Object> {
    let seed = Cursor::of(c.optional(2).cloned().into_iter().collect());
    let (mut items, selector, mut total) =
        (Cursor::chain(vec![seed, c.cursor(0)?]), c.lambda(1)?, None);
    let totals = Cursor::new(move |machine| {
        total = match (&total, items.next(machine)?) {
            (None, None) => return Err(empty_collection()),
            (Some(total), Some(item)) => Some(selector.combine(machine, total, &item)?),
            (_, item) => item,
        };
        Ok(total.clone())
    });
    Ok(totals.into_stream())
}

/// Puts `values` where the removed run of items was, if it had any. A negative count removes all
/// the rest.
fn replace(c: &Call<'_>, values: Cursor, count: usize) -> Result<Object> {
    let (start, count) = (c.int(1), c.int_or(count, 1));
    let removed = start..if count < 0 { i64::MAX } else { start.saturating_add(count) };
    let (mut items, mut values, mut position) = (c.cursor(0)?, Some(values), -1);
    let parts = move |machine: &Machine| {
        position += 1;
        let item = items.next(machine)?;
        Ok(item.map(|item| match removed.contains(&position) {
            true => values.take().unwrap_or_else(|| Cursor::of(Vec::new())),
            false => Cursor::of(vec![item]),
        }))
    };
    Ok(Cursor::joined(parts).into_stream())
}

/// A position outside the collection means its nearer end.
fn insert(c: &Call<'_>, mut values: Cursor) -> Result<Object> {
    let (mut items, mut ahead) = (c.cursor(0)?, c.int(1));
    let spliced = Cursor::new(move |machine| {
        if ahead > 0 {
            ahead -= 1;
            items.next(machine)?.map_or_else(|| values.next(machine), |item| Ok(Some(item)))
        } else {
            values.next(machine)?.map_or_else(|| items.next(machine), |value| Ok(Some(value)))
        }
    });
    Ok(spliced.into_stream())
}

fn all_cursors(c: &Call<'_>) -> Result<Vec<Cursor>> {
    [c.value(0)].iter().chain(&c.rest_values()).map(Cursor::over).collect()
}

fn zip(mut columns: Vec<Cursor>, mutability: Mutability) -> Object {
    let rows = Cursor::new(move |machine| {
        let row: Option<Vec<_>> =
            columns.iter_mut().map(|column| column.next(machine)).collect::<Result<_>>()?;
        row.map(|row| machine.list(mutability, row)).transpose()
    });
    rows.into_stream()
}

fn zip_longest(c: &Call<'_>) -> Result<Object> {
    let (mut columns, default) = (all_cursors(c)?, c.named("default").cloned().unwrap_or_default());
    let rows = Cursor::new(move |machine| {
        let row: Vec<_> =
            columns.iter_mut().map(|column| column.next(machine)).collect::<Result<_>>()?;
        if row.iter().all(Option::is_none) {
            return Ok(None);
        }
        machine
            .tuple(row.into_iter().map(|cell| cell.unwrap_or_else(|| default.clone())).collect())
            .map(Some)
    });
    Ok(rows.into_stream())
}

fn join(c: &Call<'_>) -> Result<Object> {
    let (mut outer, inner, predicate, selector) =
        (c.cursor(0)?, memorize(c.value(1))?, c.lambda(2)?, c.lambda(3)?);
    let parts = move |machine: &Machine| {
        let Some(left) = outer.next(machine)? else { return Ok(None) };
        let (tested, predicate, selector) = (left.clone(), predicate.clone(), selector.clone());
        let partners = Cursor::over(&inner)?.filter(move |machine, right| {
            Ok(predicate.combine(machine, &tested, right)?.is_truthy())
        });
        Ok(Some(partners.map(move |machine, right| selector.combine(machine, &left, &right))))
    };
    Ok(Cursor::joined(parts).into_stream())
}
