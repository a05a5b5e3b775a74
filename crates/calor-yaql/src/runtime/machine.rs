//! The state of one evaluation: what is left of its limits.

use std::cell::Cell;
use std::rc::Rc;

use super::flat::Flat;
use super::{Entries, Key, Mutability, Object};
use crate::Limits;
use crate::error::{ErrorKind, EvalError, Result};
use crate::library::PatternCache;

const BYTES_PER_STEP: usize = 32;
/// What a collection costs before its first item.
const HEADER_BYTES: usize = 64;

pub(crate) struct Machine {
    limits: Limits,
    steps: Cell<usize>,
    memory: Cell<usize>,
    depth: Cell<usize>,
    pub patterns: PatternCache,
}

/// One level of nesting, given back when dropped.
pub(crate) struct Level<'a>(&'a Cell<usize>);

impl Machine {
    pub(crate) fn new(limits: Limits) -> Self {
        Self {
            limits,
            steps: Cell::new(0),
            memory: Cell::new(0),
            depth: Cell::new(0),
            patterns: PatternCache::default(),
        }
    }

    /// For work that has been paid for already.
    pub(crate) fn unlimited() -> Self {
        Self::new(Limits {
            steps: usize::MAX,
            memory: usize::MAX,
            depth: usize::MAX,
            expression_size: usize::MAX,
        })
    }

    pub(crate) fn steps_taken(&self) -> usize {
        self.steps.get()
    }

    pub(crate) fn spend(&self, steps: usize) -> Result<()> {
        self.steps.set(self.steps.get().saturating_add(steps));
        if self.steps.get() > self.limits.steps {
            Err(exceeded(self.limits.steps, "steps"))
        } else {
            Ok(())
        }
    }

    /// Pays for one pass over `text`.
    pub(crate) fn read(&self, text: &str) -> Result<()> {
        self.spend(text.len() / BYTES_PER_STEP)
    }

    /// Pays for `count` values of `T`. Whatever can outgrow its inputs must call this before it
    /// allocates.
    pub(crate) fn allocate<T>(&self, count: usize) -> Result<()> {
        self.memory.set(self.memory.get().saturating_add(count.saturating_mul(size_of::<T>())));
        let limit = self.limits.memory.min(isize::MAX.unsigned_abs());
        if self.memory.get() > limit { Err(exceeded(limit, "bytes of memory")) } else { Ok(()) }
    }

    /// Pays a step and enters a level. Every recursion at run time passes through here.
    pub(crate) fn descend(&self) -> Result<Level<'_>> {
        self.spend(1)?;
        if self.depth.get() >= self.limits.depth {
            return Err(exceeded(self.limits.depth, "levels of nesting"));
        }
        self.depth.set(self.depth.get() + 1);
        Ok(Level(&self.depth))
    }

    pub(crate) fn string(&self, text: &str) -> Result<Object> {
        self.allocate::<u8>(text.len() + size_of::<Object>())?;
        Ok(Object::String(text.into()))
    }

    /// Pays for `text` and adds it to a string being built.
    pub(crate) fn append(&self, out: &mut String, text: &str) -> Result<()> {
        self.allocate::<u8>(text.len())?;
        out.push_str(text);
        Ok(())
    }

    pub(crate) fn list(&self, mutability: Mutability, items: Vec<Object>) -> Result<Object> {
        self.allocate::<u8>(HEADER_BYTES + size_of_val(items.as_slice()))?;
        Ok(Object::List(mutability, Rc::new(Flat(items))))
    }

    /// An ordinary, frozen list.
    pub(crate) fn tuple(&self, items: Vec<Object>) -> Result<Object> {
        self.list(Mutability::Frozen, items)
    }

    pub(crate) fn dict(&self, mutability: Mutability, entries: Entries) -> Result<Object> {
        self.allocate::<u8>(HEADER_BYTES + entries.len() * size_of::<(Key, Object)>())?;
        Ok(Object::Dict(mutability, Rc::new(Flat(entries))))
    }
}

fn exceeded(limit: usize, unit: &str) -> EvalError {
    EvalError::new(
        ErrorKind::Limit,
        format!("the expression needs more than the limit of {limit} {unit}"),
    )
}

impl Drop for Level<'_> {
    fn drop(&mut self) {
        self.0.set(self.0.get() - 1);
    }
}
