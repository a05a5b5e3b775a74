//! Sorting and reversing.

use std::cell::OnceCell;
use std::cmp::Ordering;
use std::rc::Rc;

use super::call::against_signature;
use super::{Call, Definition, METHOD};
use crate::error::Result;
use crate::runtime::{Cursor, Lambda, Machine, Object, operators};
use crate::syntax::Operator;

pub(super) const DEFINITIONS: &[Definition] = &[
    (METHOD, "orderBy(collection: iterable, selector: lambda)", |c| order_by(c, |order| order)),
    (METHOD, "orderByDescending(collection: iterable, selector: lambda)", |c| {
        order_by(c, Ordering::reverse)
    }),
    (METHOD, "thenBy(collection: ordered, selector: lambda)", |c| then_by(c, |order| order)),
    (METHOD, "thenByDescending(collection: ordered, selector: lambda)", |c| {
        then_by(c, Ordering::reverse)
    }),
    (METHOD, "reverse(collection: iterable)", |c| {
        Ok(Cursor::of(c.items(0)?.into_iter().rev().collect()).into_stream())
    }),
];

type Direction = fn(Ordering) -> Ordering;

/// A collection that is sorted when it is first read.
pub(crate) struct Ordered {
    /// Memorized, so that `thenBy` can share it.
    source: Object,
    criteria: Vec<(Lambda, Direction)>,
    sorted: OnceCell<Object>,
}

/// An item and those of its sort keys that have been needed: yaql computes a later key only on a
/// tie.
struct Row {
    item: Object,
    keys: Vec<Object>,
}

fn order_by(c: &Call<'_>, direction: Direction) -> Result<Object> {
    let (source, criteria) = (c.cursor(0)?.memorize(), vec![(c.lambda(1)?, direction)]);
    Ok(Object::Ordered(Rc::new(Ordered { source, criteria, sorted: OnceCell::new() })))
}

fn then_by(c: &Call<'_>, direction: Direction) -> Result<Object> {
    let Object::Ordered(earlier) = c.value(0) else { return Err(against_signature()) };
    c.machine.spend(earlier.criteria.len())?;
    let criteria = earlier.criteria.iter().cloned().chain([(c.lambda(1)?, direction)]).collect();
    Ok(Object::Ordered(Rc::new(Ordered {
        source: earlier.source.clone(),
        criteria,
        sorted: OnceCell::new(),
    })))
}

impl Ordered {
    pub(crate) fn get(&self, machine: &Machine, index: usize) -> Result<Option<Object>> {
        if self.sorted.get().is_none() {
            let _level = machine.descend()?;
            let items = Cursor::over(&self.source)?.collect(machine)?;
            let sorted = machine.tuple(self.sort(machine, items)?)?;
            self.sorted.get_or_init(|| sorted);
        }
        Ok(if let Some(Object::List(_, items)) = self.sorted.get() {
            items.get(index).cloned()
        } else {
            None
        })
    }

    /// A stable merge sort, O(n log n). The standard one allows neither errors nor a partial order.
    fn sort(&self, machine: &Machine, items: Vec<Object>) -> Result<Vec<Object>> {
        let mut rows: Vec<_> =
            items.into_iter().map(|item| Row { item, keys: Vec::new() }).collect();
        let mut order: Vec<_> = (0..rows.len()).collect();
        let mut width = 1;
        while width < order.len() {
            let mut merged = Vec::with_capacity(order.len());
            for pair in order.chunks(2 * width) {
                let (mut left, mut right) = pair.split_at(width.min(pair.len()));
                while let ([a, left_rest @ ..], [b, right_rest @ ..]) = (left, right) {
                    if self.compare(machine, &mut rows, *b, *a)?.is_lt() {
                        merged.push(*b);
                        right = right_rest;
                    } else {
                        merged.push(*a);
                        left = left_rest;
                    }
                }
                merged.extend(left.iter().chain(right));
            }
            (order, width) = (merged, 2 * width);
        }
        Ok(order.into_iter().map(|index| rows[index].item.clone()).collect())
    }

    fn compare(&self, machine: &Machine, rows: &mut [Row], a: usize, b: usize) -> Result<Ordering> {
        for (rank, (selector, direction)) in self.criteria.iter().enumerate() {
            machine.spend(1)?;
            for index in [a, b] {
                let row = &mut rows[index];
                if row.keys.len() == rank {
                    row.keys.push(selector.apply(machine, &row.item)?);
                }
            }
            let order = operators::compare(
                machine,
                Operator::Less,
                &rows[a].keys[rank],
                &rows[b].keys[rank],
            )?;
            if let Some(order) = order.filter(|order| order.is_ne()) {
                return Ok(direction(order));
            }
        }
        Ok(Ordering::Equal)
    }
}
