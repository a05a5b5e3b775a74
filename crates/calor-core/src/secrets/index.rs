//! Finds any of many byte strings in one pass.
//!
//! A stack's secrets come to light one by one, each between two searches, and an automaton such as
//! Aho-Corasick's would have to be built anew each time.

use std::hash::BuildHasher;
use std::ops::Range;

use foldhash::{HashMap, HashSet};

use super::SHORTEST_SECRET;

/// A longer pattern is known by its length and this much of each end, so that one look costs the
/// same whatever its size. A false match masks too much, and never too little.
const END: usize = 64;

#[derive(Default)]
pub(super) struct Index {
    /// By their first bytes, the lengths that patterns have, in order.
    lengths: HashMap<[u8; SHORTEST_SECRET], Vec<usize>>,
    fingerprints: HashSet<u64>,
}

impl Index {
    /// One that is too short is left out.
    pub(super) fn add(&mut self, pattern: &[u8]) {
        let Some(start) = pattern.first_chunk() else { return };
        let lengths = self.lengths.entry(*start).or_default();
        if let Err(at) = lengths.binary_search(&pattern.len()) {
            lengths.insert(at, pattern.len());
        }
        self.fingerprints.insert(self.fingerprint(pattern));
    }

    /// The longest match at each place that has one.
    pub(super) fn find(&self, text: &[u8]) -> impl Iterator<Item = Range<usize>> {
        let end = if self.lengths.is_empty() { 0 } else { text.len() };
        (0..end).filter_map(|start| {
            let rest = &text[start..];
            let is_there = |length: &&usize| {
                rest.get(..**length)
                    .is_some_and(|part| self.fingerprints.contains(&self.fingerprint(part)))
            };
            let length = self.lengths.get(rest.first_chunk()?)?.iter().rfind(is_there)?;
            Some(start..start + length)
        })
    }

    fn fingerprint(&self, bytes: &[u8]) -> u64 {
        let (head, rest) = bytes.split_at(bytes.len().min(END));
        let tail = &rest[rest.len().saturating_sub(END)..];
        self.fingerprints.hasher().hash_one((bytes.len(), head, tail))
    }
}
