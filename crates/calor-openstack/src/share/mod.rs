//! Lets concurrent callers share requests: look-ups, bulk creates and polls.
//!
//! Shared work is a future that its waiters hold and drive. Only weak handles are kept here, so it
//! is cancelled with the last waiter. Maps are ordered, so that a seeded run can be repeated.

mod batch;
mod gather;
mod lookup;
mod memo;
mod poll;
mod reach;

use std::collections::BTreeMap;
use std::sync::Arc;

pub(crate) use batch::Batches;
pub(crate) use lookup::Lookups;
pub(crate) use memo::Memo;
pub(crate) use poll::Pollers;
pub use poll::{Peers, Watch};
pub use reach::is_foreign;

use parking_lot::Mutex;

/// A value for each key, made on first use.
pub(crate) struct Keyed<K, V>(Mutex<BTreeMap<K, Arc<V>>>);

impl<K, V> Default for Keyed<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Ord, V: Default> Keyed<K, V> {
    pub(crate) fn entry(&self, key: K) -> Arc<V> {
        Arc::clone(self.0.lock().entry(key).or_default())
    }

    /// For values that matter only while in use. The others are dropped each time the map
    /// doubles, so a long-lived session does not grow.
    fn transient_entry(&self, key: K) -> Arc<V> {
        let mut map = self.0.lock();
        if map.len().is_power_of_two() && !map.contains_key(&key) {
            map.retain(|_, value| Arc::strong_count(value) > 1);
        }
        Arc::clone(map.entry(key).or_default())
    }
}
