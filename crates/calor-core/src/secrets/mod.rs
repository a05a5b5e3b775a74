//! Finds secrets in text that has lost its marks, such as a cloud's echo of a request.
//!
//! The text is read in each way that it could have been encoded ([`reading`]), and each reading is
//! searched once ([`index`]). Their number is bounded, so the cost is linear in the text.

mod index;
mod reading;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use calor_model::{MASK, Value};

use self::index::Index;
use self::reading::{Reading, is_base64};

/// Anything shorter turns up in unrelated text, and masking it there would give it away.
const SHORTEST_SECRET: usize = 4;
/// What is this long is no chance likeness, even in another case or with other punctuation.
const DISTINCTIVE: usize = 8;
/// The same for one line of a secret, which is more often made of common words.
const DISTINCTIVE_LINE: usize = 16;
/// Beyond this a secret is a file, and is known by its exact text and by its lines.
const LONGEST_WORDS: usize = 16 << 10;
/// Longer than any id or hash that a message needs.
const SHORTEST_ENCODED: usize = 72;

/// Some secrets, ready to be searched for.
#[derive(Default)]
pub struct Secrets {
    texts: HashSet<Arc<str>>,
    whole: Patterns,
    lines: Patterns,
}

#[derive(Default)]
struct Patterns {
    exact: Index,
    /// Only the letters and digits, which outlast quoting, wrapping and a change of case.
    letters: Index,
}

impl Secrets {
    /// The secrets in `values`, and each line of one.
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut secrets = Self::default();
        values.into_iter().for_each(|value| secrets.add(value));
        secrets
    }

    pub fn add(&mut self, value: &Value) {
        let mut texts = Vec::new();
        value.collect_secrets(&mut texts);
        for text in texts {
            if self.insert(&text) && text.contains('\n') {
                let lines = text.lines().map(str::trim).filter(|line| line.len() >= DISTINCTIVE);
                lines.for_each(|line| self.lines.add(line, DISTINCTIVE_LINE));
            }
        }
    }

    /// Adds only what is likely to be a secret in its own right, for a set that is applied to
    /// unrelated text. It leaves out what is made from a known one, and the parts of a secret list
    /// or map, most of which are ids and common words.
    pub fn add_originals(&mut self, value: &Value) {
        match value.as_str() {
            _ if !value.holds_secret() => {}
            Some(text) if text.len() > LONGEST_WORDS || self.are_surely_in(text) => {}
            Some(text) => _ = self.insert(&text.into()),
            None if value.is_secret() => {}
            None => value.children().for_each(|child| self.add_originals(child)),
        }
    }

    /// Marks each string in `value` that repeats a secret, and each map with such a key.
    pub fn mark(&self, value: &Value) -> Value {
        self.mark_if(value, &|text| self.texts.contains(text) || self.are_in(text, SHORTEST_SECRET))
    }

    /// As [`Secrets::mark`], for a value that may have nothing to do with them: a short secret
    /// counts only as a whole string.
    pub fn mark_unrelated(&self, value: &Value) -> Value {
        self.mark_if(value, &|text| self.are_surely_in(text))
    }

    /// Whether the text repeats a secret, and not by chance.
    pub fn are_surely_in(&self, text: &str) -> bool {
        (text.len() >= SHORTEST_SECRET && self.texts.contains(text))
            || self.are_in(text, DISTINCTIVE)
    }

    /// Masks each secret, each line of one, and long base64, which may be compressed. Line ends stay.
    pub fn scrub(&self, text: &str) -> String {
        Self::scrub_all(&[self], text)
    }

    /// One pass for several sets, since a mask from one could hide the start of another's secret.
    pub fn scrub_all(sets: &[&Self], text: &str) -> String {
        if sets.iter().all(|set| set.texts.is_empty()) {
            return text.to_owned();
        }
        // How far the longest find from each byte reaches, which merges them with no sorting.
        let mut reach = vec![0; text.len()];
        let mut in_base64 = vec![false; text.len()];
        reading::any(text, &mut |reading| {
            let letters = reading.letters();
            for patterns in sets.iter().flat_map(|set| [&set.whole, &set.lines]) {
                for found in patterns.find(reading, &letters, SHORTEST_SECRET) {
                    reach[found.start] = found.end.max(reach[found.start]);
                    in_base64[found.start] |= reading.is_from_base64;
                    in_base64[found.end - 1] |= reading.is_from_base64;
                }
            }
            false
        });
        // The digits next to a secret's own hold a part of its first and last bytes.
        let mut start = 0;
        for run in text.as_bytes().split(|byte| !is_base64(*byte)) {
            let end = start + run.len();
            if run.len() >= SHORTEST_ENCODED || in_base64[start..end].contains(&true) {
                reach[start] = end.max(reach[start]);
            }
            start = end + 1;
        }
        masked(text, &reach)
    }

    /// Says whether it is new.
    fn insert(&mut self, text: &Arc<str>) -> bool {
        let is_new = !text.is_empty() && self.texts.insert(text.clone());
        if is_new {
            // An echo often loses the line end that a file had.
            self.whole.add(text.trim(), DISTINCTIVE);
        }
        is_new
    }

    fn are_in(&self, text: &str, shortest: usize) -> bool {
        !self.texts.is_empty()
            && text.len() >= shortest
            && reading::any(text, &mut |reading| {
                self.whole.find(reading, &reading.letters(), shortest).next().is_some()
            })
    }

    fn mark_if(&self, value: &Value, repeats: &dyn Fn(&str) -> bool) -> Value {
        if self.texts.is_empty() || value.is_secret() {
            return value.clone();
        }
        let is_number = |number: i64| self.are_surely_in(&number.to_string());
        // Most keys are a service's own words, which may well hold a short secret such as `admin`.
        let is_echo = value.as_str().is_some_and(repeats)
            || value.as_i64().is_some_and(is_number)
            || value.entries().keys().any(|key| self.are_surely_in(key));
        if is_echo {
            return value.clone().into_secret();
        }
        let marked = value.map_children(|child| self.mark_if(child, repeats));
        // The store writes a large value once only while its holders share it.
        if marked.holds_secret() { marked } else { value.clone() }
    }
}

impl Patterns {
    fn add(&mut self, text: &str, fewest_letters: usize) {
        self.exact.add(text.as_bytes());
        if text.len() <= LONGEST_WORDS {
            let readings = Reading::plain(text).letters().into_iter();
            let distinctive = readings.filter(|letters| letters.bytes.len() >= fewest_letters);
            distinctive.for_each(|letters| self.letters.add(&letters.bytes));
        }
    }

    /// The places in the original text. `letters` are those of `reading`.
    fn find<'a>(
        &'a self,
        reading: &'a Reading,
        letters: &'a [Reading],
        shortest: usize,
    ) -> impl Iterator<Item = Range<usize>> {
        let searches = letters.iter().map(|letters| (&self.letters, letters));
        [(&self.exact, reading)].into_iter().chain(searches).flat_map(move |(index, reading)| {
            let found = index.find(&reading.bytes).filter(move |found| found.len() >= shortest);
            found.map(|found| reading.origin(found))
        })
    }
}

fn masked(text: &str, reach: &[usize]) -> String {
    let (mut shown, mut until, mut is_masking) = (String::new(), 0, false);
    for (at, letter) in text.char_indices() {
        until = reach[at..at + letter.len_utf8()].iter().copied().fold(until, usize::max);
        let is_hidden = at < until && letter != '\n';
        match is_hidden {
            true if is_masking => {}
            true => shown += MASK,
            false => shown.push(letter),
        }
        is_masking = is_hidden;
    }
    shown
}
