//! Drops arbitrarily deep structures with a bounded stack.
//!
//! A loop such as `aggregate([$1])` nests one level for each item without ever recursing, so no
//! depth limit sees it.

use std::any::Any;
use std::cell::{Cell, RefCell};
use std::ops::{Deref, DerefMut};

const MAX_NESTED_DROPS: usize = 32;

thread_local! {
    static NESTED_DROPS: Cell<usize> = const { Cell::new(0) };
    static POSTPONED: RefCell<Vec<Box<dyn Any>>> = const { RefCell::new(Vec::new()) };
}

/// Holds a value that may own other objects. Deep in a drop, it leaves the value to the outermost
/// `Flat`.
pub(crate) struct Flat<T: Default + 'static>(pub T);

impl<T: Default> Drop for Flat<T> {
    fn drop(&mut self) {
        let contents = std::mem::take(&mut self.0);
        let depth = NESTED_DROPS.get();
        if depth >= MAX_NESTED_DROPS {
            POSTPONED.with_borrow_mut(|postponed| postponed.push(Box::new(contents)));
            return;
        }
        NESTED_DROPS.set(depth + 1);
        drop(contents);
        while depth == 0 && POSTPONED.with_borrow_mut(Vec::pop).is_some() {}
        NESTED_DROPS.set(depth);
    }
}

impl<T: Default> Deref for Flat<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Default> DerefMut for Flat<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
