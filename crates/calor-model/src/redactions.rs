//! What may be shown of a text that is secret only because a secret was put into it.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::{MASK, Value};

/// Private characters. One stands for each distinct secret, so that a change of one can be told.
const STAND_INS: RangeInclusive<char> = '\u{f0000}'..='\u{ffffd}';

/// Texts by how they were put together. A search for the secrets would miss a digest or a part of
/// one, so only what a function is known to have copied from plain text is ever shown.
#[derive(Default)]
pub struct Redactions(Mutex<Known>);

#[derive(Default)]
struct Known {
    /// Each secret text, with stand-ins in place of its secrets.
    outlines: HashMap<Arc<str>, Arc<str>>,
    stand_ins: HashMap<String, char>,
    /// Texts that are secrets as a whole, however they were made.
    withheld: HashSet<Arc<str>>,
}

impl Redactions {
    /// What stands for `text`, the spelling of `value`, in the outline of a longer text.
    pub fn part<'a>(&self, value: &Value, text: &'a str) -> Cow<'a, str> {
        if !value.holds_secret() {
            return text.into();
        }
        let mut known = self.known();
        if let Some(outline) = known.outline(text) {
            return outline.to_string().into();
        }
        let next = STAND_INS.clone().nth(known.stand_ins.len()).unwrap_or(*STAND_INS.end());
        known.stand_ins.entry(text.to_owned()).or_insert(next).to_string().into()
    }

    /// `outline` was made as `text` was, from the [`Redactions::part`] of each input.
    pub fn add(&self, text: &str, outline: &str) {
        self.known().outlines.insert(text.into(), outline.into());
    }

    /// Gives up the outline of each text in `given` that `taken` would make a secret by itself, as
    /// a hidden parameter or a password does.
    pub fn withhold(&self, given: &Value, taken: impl FnOnce(&Value) -> Value) {
        let mut is_outlined = false;
        let unmarked = self.known().unmarked(given, &mut is_outlined);
        if is_outlined {
            let mut secrets = Vec::new();
            taken(&unmarked).collect_secrets(&mut secrets);
            self.known().withheld.extend(secrets);
        }
    }

    /// Whether some secret text in the value can be shown in part.
    pub fn can_show(&self, value: &Value) -> bool {
        match value.as_str() {
            _ if !value.holds_secret() => false,
            Some(text) => self.known().outline(text).is_some(),
            None => !value.is_secret() && value.children().any(|child| self.can_show(child)),
        }
    }

    /// A value and its successor, in which secret texts that differ have become plain ones with
    /// their secrets masked. `scrub` masks any copy of a secret, and keeps line ends.
    pub fn compare(&self, old: &Value, new: &Value, scrub: &dyn Fn(&str) -> String) -> [Value; 2] {
        let whole = || [old.clone(), new.clone()];
        if old == new || !new.holds_secret() {
            return whole();
        }
        if let Some((before, after)) = old.as_str().zip(new.as_str()) {
            let known = self.known();
            let Some(after) = known.outline(after) else { return whole() };
            let [before, after] = masked(before, known.outline(before), after, scrub);
            return if before == after { whole() } else { [before.into(), after.into()] };
        }
        if old.is_secret() || new.is_secret() {
            return whole();
        }
        let (mut before, mut after) = (old.entries().clone(), new.entries().clone());
        match (old.as_list(), new.as_list()) {
            (Some(old), Some(new)) => {
                let (mut before, mut after) = (old.to_vec(), new.to_vec());
                for (old, new) in before.iter_mut().zip(&mut after) {
                    [*old, *new] = self.compare(old, new, scrub);
                }
                [before.into(), after.into()]
            }
            _ if before.is_empty() || after.is_empty() => whole(),
            _ => {
                for (key, new) in &mut after {
                    if let Some(old) = before.get_mut(key) {
                        [*old, *new] = self.compare(old, new, scrub);
                    }
                }
                [before.into(), after.into()]
            }
        }
    }

    fn known(&self) -> MutexGuard<'_, Known> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Known {
    fn outline(&self, text: &str) -> Option<&str> {
        self.outlines.get(text).filter(|_| !self.withheld.contains(text)).map(|it| &**it)
    }

    fn unmarked(&self, value: &Value, is_outlined: &mut bool) -> Value {
        match value.as_str() {
            _ if !value.holds_secret() => value.clone(),
            Some(text) if self.outline(text).is_some() => {
                *is_outlined = true;
                text.into()
            }
            _ => value.map_children(|child| self.unmarked(child, is_outlined)),
        }
    }
}

/// Of an old text that has no outline, only the lines that the new one shows anyway are shown.
fn masked(
    old: &str,
    old_outline: Option<&str>,
    new_outline: &str,
    scrub: &dyn Fn(&str) -> String,
) -> [String; 2] {
    let mask = |text: &str| scrub(&text.replace(|letter| STAND_INS.contains(&letter), MASK));
    let after = mask(new_outline);
    let Some(old_outline) = old_outline else {
        let shown: HashSet<&str> = after.split('\n').collect();
        let lines = old.split('\n').map(|line| if shown.contains(line) { line } else { MASK });
        let mut lines: Vec<&str> = lines.collect();
        lines.dedup_by(|line, before| [*line, *before] == [MASK; 2]);
        return [lines.join("\n"), after];
    };
    let before = mask(old_outline);
    let lines: HashSet<&str> = old_outline.split('\n').collect();
    let shown: HashSet<&str> = before.split('\n').collect();
    let tell = |(masked, line): (&str, &str)| match shown.contains(masked) && !lines.contains(line)
    {
        true => format!("{masked}  (another secret)"),
        false => masked.to_owned(),
    };
    let told: Vec<_> = after.split('\n').zip(new_outline.split('\n')).map(tell).collect();
    [before.clone(), told.join("\n")]
}
