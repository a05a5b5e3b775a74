//! Lists, dictionaries and sets.

use super::call::{against_signature, clamp};
use super::{BOTH, Call, Definition, FUNCTION, METHOD};
use crate::error::{EvalError, Result};
use crate::runtime::operators::merge;
use crate::runtime::set::{self, Members};
use crate::runtime::{Cursor, Entries, Key, Lambda, Mutability, Object, View};

pub(super) const DEFINITIONS: &[Definition] = &[
    (FUNCTION, "isList(arg)", |c| c.is(Object::is_list)),
    (FUNCTION, "isDict(arg)", |c| c.is(|value| matches!(value, Object::Dict(..)))),
    (FUNCTION, "isSet(arg)", |c| c.is(Object::is_set)),
    (FUNCTION, "isIterable(value)", |c| c.is(Object::is_iterable)),
    (BOTH, "len(sequence: list)", size),
    (BOTH, "len(dict: dict)", size),
    (BOTH, "len(set: set)", size),
    (METHOD, "contains(collection: iterable, value)", |c| contains(c, &c.value(0))),
    // Lists
    (FUNCTION, "list(*items)", |c| c.machine.tuple(spread(c).collect(c.machine)?)),
    (METHOD, "toList(collection: iterable)", |c| match c.value(0) {
        Object::List(_, items) => Ok(Object::List(Mutability::Frozen, items)),
        _ => c.machine.tuple(c.items(0)?),
    }),
    (METHOD, "insert(collection: list, position: int, value)", |c| {
        let mut items = c.items(0)?;
        items.insert(clamp(c.int(1), items.len()), c.value(2));
        c.machine.list(Mutability::Mutable, items)
    }),
    // Dictionaries
    (FUNCTION, "dict(*entries: rule)", |c| {
        c.machine.dict(Mutability::Frozen, entries_of_rules(c)?)
    }),
    (FUNCTION, "dict(items: iterable)", dict_of_pairs),
    (METHOD, "toDict(collection: iterable, keySelector: lambda, [valueSelector: lambda])", to_dict),
    (METHOD, "get(dict: dict, key, [default])", |c| {
        Ok(c.entries(0)?.get(&key(c, 1)?).cloned().unwrap_or(c.value(2)))
    }),
    (METHOD, "set(dict: dict, *entries: rule)", |c| {
        merge(c.machine, c.entries(0)?, &entries_of_rules(c)?)
    }),
    (METHOD, "set(dict: dict, replacements: dict)", |c| {
        merge(c.machine, c.entries(0)?, c.entries(1)?)
    }),
    (METHOD, "set(dict: dict, key, value)", |c| {
        merge(c.machine, c.entries(0)?, &[(key(c, 1)?, c.value(2))].into())
    }),
    (METHOD, "keys(dict: dict)", |c| view(c, View::Keys)),
    (METHOD, "values(dict: dict)", |c| view(c, View::Values)),
    (METHOD, "items(dict: dict)", |c| view(c, View::Items)),
    (METHOD, "containsKey(dict: dict, key)", |c| contains(c, &view(c, View::Keys)?)),
    (METHOD, "containsValue(dict: dict, value)", |c| contains(c, &view(c, View::Values)?)),
    (METHOD, "delete(dict: dict, *keys)", |c| delete_keys(c, Cursor::of(c.rest_values()))),
    (METHOD, "deleteAll(dict: dict, keys: iterable)", |c| delete_keys(c, c.cursor(1)?)),
    (
        METHOD,
        "mergeWith(dict: dict, another: dict, [listMerger: lambda], [itemMerger: lambda], [maxLevels: int])",
        |c| merge_deeply(c, c.entries(0)?, c.entries(1)?, c.int(4)),
    ),
    // Sets
    (FUNCTION, "set(*items)", |c| set::build(c.machine, set::members(c.machine, spread(c))?)),
    (METHOD, "toSet(collection: iterable)", |c| {
        set::build(c.machine, set::members(c.machine, c.cursor(0)?)?)
    }),
    (METHOD, "union(left: set, right: set)", |c| combine(c, |left, right| left | right)),
    (METHOD, "intersect(left: set, right: set)", |c| combine(c, |left, right| left & right)),
    (METHOD, "difference(left: set, right: set)", |c| combine(c, |left, right| left - right)),
    (METHOD, "symmetricDifference(left: set, right: set)", |c| {
        combine(c, |left, right| left ^ right)
    }),
    (METHOD, "add(set: set, *values)", |c| combine(c, |left, right| left | right)),
    (METHOD, "remove(set: set, *values)", |c| combine(c, |left, right| left - right)),
];

fn size(c: &Call<'_>) -> Result<Object> {
    c.value(0).size().map(Object::from).ok_or_else(against_signature)
}

fn contains(c: &Call<'_>, collection: &Object) -> Result<Object> {
    set::contains(c.machine, collection, &c.value(1)).map(Object::Bool)
}

/// The arguments, with each lazy sequence replaced by its items.
fn spread(c: &Call<'_>) -> Cursor {
    Cursor::of(c.rest_values()).flatten(Object::is_lazy)
}

fn key(c: &Call<'_>, index: usize) -> Result<Key> {
    Key::new(c.machine, c.value(index))
}

fn view(c: &Call<'_>, view: View) -> Result<Object> {
    let Object::Dict(_, entries) = c.value(0) else { return Err(against_signature()) };
    Ok(Object::View(view, entries))
}

fn entries_of_rules(c: &Call<'_>) -> Result<Entries> {
    c.rules()
        .map(|(key, value)| {
            Ok((Key::new(c.machine, key.force(c.machine)?)?, value.force(c.machine)?))
        })
        .collect()
}

fn dict_of_pairs(c: &Call<'_>) -> Result<Object> {
    let (mut pairs, mut entries) = (c.cursor(0)?, Entries::new());
    while let Some(pair) = pairs.next(c.machine)? {
        let Ok([key, value]) = <[Object; 2]>::try_from(Cursor::over(&pair)?.take(c.machine, 2)?)
        else {
            return Err(EvalError::value(
                "each item given to `dict` must be a pair: `[key, value]`",
            ));
        };
        entries.insert(Key::new(c.machine, key)?, value);
    }
    c.machine.dict(Mutability::Frozen, entries)
}

fn to_dict(c: &Call<'_>) -> Result<Object> {
    let (mut items, key_of, value_of) = (c.cursor(0)?, c.lambda(1)?, c.optional_lambda(2));
    let mut entries = Entries::new();
    while let Some(item) = items.next(c.machine)? {
        let key = Key::new(c.machine, key_of.apply(c.machine, &item)?)?;
        entries.insert(key, Lambda::select(value_of.as_ref(), c.machine, &item)?);
    }
    c.machine.dict(Mutability::Mutable, entries)
}

fn delete_keys(c: &Call<'_>, keys: Cursor) -> Result<Object> {
    let (unwanted, mut kept) = (set::members(c.machine, keys)?, c.entries(0)?.clone());
    c.machine.spend(kept.len())?;
    kept.retain(|key, _| !unwanted.contains(key));
    c.machine.dict(Mutability::Mutable, kept)
}

/// At `levels` 1 collections are treated like any other item; 0 means no limit.
fn merge_deeply(c: &Call<'_>, base: &Entries, changes: &Entries, levels: i64) -> Result<Object> {
    let _level = c.machine.descend()?;
    let mut merged = base.clone();
    for (key, new) in changes {
        let value = match (base.get(key.paid(c.machine)?), new) {
            (None, _) => new.clone(),
            (Some(Object::Dict(_, old)), Object::Dict(_, new)) if levels != 1 => {
                merge_deeply(c, old, new, levels.max(1) - 1)?
            }
            (Some(old), _) => merge_values(c, old, new, levels)?,
        };
        merged.insert(key.clone(), value);
    }
    c.machine.dict(Mutability::Mutable, merged)
}

fn merge_values(c: &Call<'_>, old: &Object, new: &Object, levels: i64) -> Result<Object> {
    old.readable().and(new.readable())?;
    if levels == 1 || !matches!(new, Object::Dict(..) | Object::List(..)) {
        return c
            .optional_lambda(3)
            .map_or_else(|| Ok(new.clone()), |merger| merger.combine(c.machine, old, new));
    }
    if !(old.is_list() && new.is_list()) {
        return Err(EvalError::value(format!(
            "`mergeWith` cannot merge {} into {}",
            new.type_name(),
            old.type_name()
        )));
    }
    if let Some(merger) = c.optional_lambda(2) {
        return merger.combine(c.machine, old, new);
    }
    let distinct =
        set::members(c.machine, Cursor::chain(vec![Cursor::over(old)?, Cursor::over(new)?]))?;
    c.machine.tuple(distinct.iter().map(Key::object).collect())
}

/// The second operand is a set, or else the remaining arguments.
fn combine(c: &Call<'_>, operation: fn(&Members, &Members) -> Members) -> Result<Object> {
    let right = c.optional(1).cloned().map_or_else(|| c.machine.tuple(c.rest_values()), Ok)?;
    set::combine(c.machine, &c.value(0), &right, operation)
}
