//! Iteration, lazy and metered.

use std::cell::RefCell;
use std::rc::Rc;

use super::flat::Flat;
use super::{Machine, Object, View};
use crate::error::{EvalError, Result};

type Producer = Box<dyn FnMut(&Machine) -> Result<Option<Object>>>;

/// A position in a sequence. Once it has ended it stays ended.
pub(crate) struct Cursor(Flat<Option<Producer>>);

impl Cursor {
    pub(crate) fn new(producer: impl FnMut(&Machine) -> Result<Option<Object>> + 'static) -> Self {
        Self(Flat(Some(Box::new(producer))))
    }

    pub(crate) fn of(items: Vec<Object>) -> Self {
        let mut items = items.into_iter();
        Self::new(move |_| Ok(items.next()))
    }

    /// Reads a collection. Like Python, and unlike yaql's own functions, it takes strings and
    /// dictionaries too.
    pub(crate) fn over(object: &Object) -> Result<Self> {
        Ok(match object.clone() {
            Object::List(_, items) => Self::indexed(move |_, index| Ok(items.get(index).cloned())),
            Object::Set(members) => {
                Self::indexed(move |_, index| Ok(members.get_index(index).map(|key| key.object())))
            }
            Object::Dict(_, entries) => Self::over(&Object::View(View::Keys, entries))?,
            Object::View(view, entries) => Self::indexed(move |machine, index| {
                let entry = entries.get_index(index).map(|(key, value)| match view {
                    View::Keys => Ok(key.object()),
                    View::Values => Ok(value.clone()),
                    View::Items => machine.tuple(vec![key.object(), value.clone()]),
                });
                entry.transpose()
            }),
            Object::Stream(shared) => Self::new(move |machine| {
                shared.try_borrow_mut().map_err(|_| reads_itself())?.next(machine)
            }),
            Object::Memorized(replay) => {
                Self::indexed(move |machine, index| replay.get(machine, index))
            }
            Object::Ordered(ordered) => {
                Self::indexed(move |machine, index| ordered.get(machine, index))
            }
            Object::String(text) => {
                let mut position = 0;
                Self::new(move |machine| {
                    let Some(c) = text[position..].chars().next() else { return Ok(None) };
                    position += c.len_utf8();
                    machine.string(c.encode_utf8(&mut [0; 4])).map(Some)
                })
            }
            other => {
                return Err(EvalError::value(format!(
                    "expected a collection, found {}",
                    other.type_name()
                )));
            }
        })
    }

    /// Asks `item` for positions 0, 1, 2 and so on.
    pub(crate) fn indexed(
        mut item: impl FnMut(&Machine, usize) -> Result<Option<Object>> + 'static,
    ) -> Self {
        let mut count = 0;
        Self::new(move |machine| {
            count += 1;
            item(machine, count - 1)
        })
    }

    /// Reads, one after another, the cursors that `next_part` gives.
    pub(crate) fn joined(
        mut next_part: impl FnMut(&Machine) -> Result<Option<Cursor>> + 'static,
    ) -> Self {
        let mut part = Self(Flat(None));
        Self::new(move |machine| {
            loop {
                if let Some(item) = part.next(machine)? {
                    return Ok(Some(item));
                }
                let Some(next) = next_part(machine)? else { return Ok(None) };
                part = next;
            }
        })
    }

    pub(crate) fn chain(parts: Vec<Cursor>) -> Self {
        let mut parts = parts.into_iter();
        Self::joined(move |_| Ok(parts.next()))
    }

    pub(crate) fn map(
        mut self,
        mut change: impl FnMut(&Machine, Object) -> Result<Object> + 'static,
    ) -> Self {
        Self::new(move |machine| self.next(machine)?.map(|item| change(machine, item)).transpose())
    }

    pub(crate) fn filter(
        mut self,
        mut keep: impl FnMut(&Machine, &Object) -> Result<bool> + 'static,
    ) -> Self {
        Self::new(move |machine| {
            while let Some(item) = self.next(machine)? {
                if keep(machine, &item)? {
                    return Ok(Some(item));
                }
            }
            Ok(None)
        })
    }

    /// Replaces each item that `is_nested` by its own items, at any depth.
    pub(crate) fn flatten(self, is_nested: fn(&Object) -> bool) -> Self {
        let mut open = vec![self];
        Self::new(move |machine| {
            while let Some(innermost) = open.last_mut() {
                match innermost.next(machine)? {
                    Some(item) if is_nested(&item) => open.push(Self::over(&item)?),
                    Some(item) => return Ok(Some(item)),
                    None => drop(open.pop()),
                }
            }
            Ok(None)
        })
    }

    pub(crate) fn next(&mut self, machine: &Machine) -> Result<Option<Object>> {
        let _level = machine.descend()?;
        let Some(producer) = &mut *self.0 else { return Ok(None) };
        let item = producer(machine)?;
        match &item {
            Some(item) => item.readable()?,
            None => *self.0 = None,
        }
        Ok(item)
    }

    pub(crate) fn take(&mut self, machine: &Machine, count: usize) -> Result<Vec<Object>> {
        let mut items = Vec::new();
        while items.len() < count
            && let Some(item) = self.next(machine)?
        {
            items.push(item);
        }
        Ok(items)
    }

    pub(crate) fn collect(mut self, machine: &Machine) -> Result<Vec<Object>> {
        self.take(machine, usize::MAX)
    }

    pub(crate) fn into_stream(self) -> Object {
        Object::Stream(Rc::new(RefCell::new(self)))
    }

    pub(crate) fn memorize(self) -> Object {
        Object::Memorized(Rc::new(Replay {
            source: RefCell::new(self),
            seen: RefCell::new(Flat(Vec::new())),
        }))
    }
}

/// A cursor and the items that it has given.
pub(crate) struct Replay {
    source: RefCell<Cursor>,
    seen: RefCell<Flat<Vec<Object>>>,
}

impl Replay {
    /// `index` is at most one past the items seen.
    fn get(&self, machine: &Machine, index: usize) -> Result<Option<Object>> {
        if let Some(item) = self.seen.borrow().get(index) {
            return Ok(Some(item.clone()));
        }
        let item = self.source.try_borrow_mut().map_err(|_| reads_itself())?.next(machine)?;
        self.seen.borrow_mut().extend(item.clone());
        Ok(item)
    }
}

fn reads_itself() -> EvalError {
    EvalError::value("a lazy sequence cannot read itself")
}
