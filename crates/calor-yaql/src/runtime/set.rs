//! Sets, and membership in any collection.

use std::rc::Rc;

use indexmap::IndexSet;

use super::flat::Flat;
use super::{Cursor, Key, Machine, Object, View, equal};
use crate::error::{EvalError, Result};

pub(crate) type Members = IndexSet<Key>;

/// Larger sets keep the order of insertion.
const MAX_REORDERED: usize = 256;

pub(crate) fn build(machine: &Machine, members: Members) -> Result<Object> {
    machine.allocate::<Key>(members.len() + 2)?;
    machine.spend(16 + 4 * members.len().min(MAX_REORDERED))?;
    let members = match python_order(&members) {
        Some(order) => {
            order.into_iter().filter_map(|index| members.get_index(index).cloned()).collect()
        }
        None => members,
    };
    Ok(Object::Set(Rc::new(Flat(members))))
}

pub(crate) fn members(machine: &Machine, mut items: Cursor) -> Result<Members> {
    let mut members = Members::new();
    while let Some(item) = items.next(machine)? {
        members.insert(Key::new(machine, item)?);
    }
    Ok(members)
}

/// Combines a real set with any other collection.
pub(crate) fn combine(
    machine: &Machine,
    left: &Object,
    right: &Object,
    operation: fn(&Members, &Members) -> Members,
) -> Result<Object> {
    if !matches!(left, Object::Set(_)) {
        return Err(EvalError::value(format!(
            "{} must go through `.toSet()` first",
            left.type_name()
        )));
    }
    let (left, right) =
        (members(machine, Cursor::over(left)?)?, members(machine, Cursor::over(right)?)?);
    build(machine, operation(&left, &right))
}

pub(crate) fn contains(machine: &Machine, collection: &Object, wanted: &Object) -> Result<bool> {
    match (collection, wanted) {
        (Object::Set(members), _) => Ok(members.contains(&Key::new(machine, wanted.clone())?)),
        (Object::View(View::Keys, entries), _) => {
            Ok(entries.contains_key(&Key::new(machine, wanted.clone())?))
        }
        (Object::View(View::Items, entries), Object::List(_, pair)) if pair.len() == 2 => {
            let value = entries.get(&Key::new(machine, pair[0].clone())?);
            value.map_or(Ok(false), |value| equal(machine, value, &pair[1]))
        }
        _ => {
            let mut items = Cursor::over(collection)?;
            while let Some(item) = items.next(machine)? {
                if equal(machine, &item, wanted)? {
                    return Ok(true);
                }
            }
            Ok(false)
        }
    }
}

pub(crate) fn is_subset(machine: &Machine, part: &Object, whole: &Object) -> Result<bool> {
    let mut items = Cursor::over(part)?;
    while let Some(item) = items.next(machine)? {
        if !contains(machine, whole, &item)? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// The positions of the members in the order in which CPython would list them, if all are integers.
///
/// That order is the same on every run, so `set(3, 1, 2).toList()` is `[1, 2, 3]` and expressions
/// depend on it.
fn python_order(members: &Members) -> Option<Vec<usize>> {
    if members.len() > MAX_REORDERED {
        return None;
    }
    let mut table = vec![None; 8];
    for (index, member) in members.iter().enumerate() {
        let hash = match member.object().as_index()? % ((1 << 61) - 1) {
            -1 => -2,
            hash => hash,
        };
        place(&mut table, hash as usize, index);
        if (index + 1) * 5 >= (table.len() - 1) * 3 {
            let larger = vec![None; ((index + 1) * 4 + 1).next_power_of_two()];
            for (hash, index) in std::mem::replace(&mut table, larger).into_iter().flatten() {
                place(&mut table, hash, index);
            }
        }
    }
    Some(table.into_iter().flatten().map(|(_, index)| index).collect())
}

/// Open addressing: a run of ten slots if it fits, then a jump that draws in more of the hash.
fn place(table: &mut [Option<(usize, usize)>], hash: usize, index: usize) {
    let mask = table.len() - 1;
    let (mut start, mut unused_bits) = (hash & mask, hash);
    loop {
        let end = if start + 9 <= mask { start + 9 } else { start };
        if let Some(slot) = table[start..=end].iter_mut().find(|slot| slot.is_none()) {
            *slot = Some((hash, index));
            return;
        }
        unused_bits >>= 5;
        start = (start * 5 + 1).wrapping_add(unused_bits) & mask;
    }
}
