//! Compiles and runs regular expressions within the limits.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use fancy_regex::{Error, Regex, RegexBuilder, RegexInput, RuntimeError};

use super::python_regex::{Flags, Subject, translate};
use crate::error::{ErrorKind, EvalError, Result};
use crate::runtime::Machine;

const MAX_PATTERN_BYTES: usize = 16 << 10;
/// The engine does not say what a compilation or a search cost. So each starts with a small
/// allowance, and the next is paid for only when that runs out.
const SIZE_ALLOWANCES: [usize; 4] = [16 << 10, 128 << 10, 1 << 20, 8 << 20];
const BACKTRACK_ALLOWANCES: [usize; 6] = [8, 1 << 7, 1 << 10, 1 << 13, 1 << 16, 1 << 20];
const REREAD_BYTES_PER_STEP: usize = 128;

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Pattern {
    pub source: Arc<str>,
    pub flags: Flags,
}

/// One way to compile a pattern.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Variant {
    subject: Subject,
    backtracks: usize,
    refuses_empty: bool,
}

/// The patterns that one evaluation has compiled.
#[derive(Default)]
pub(crate) struct PatternCache(RefCell<BTreeMap<(Pattern, Variant), Rc<Regex>>>);

impl Pattern {
    /// Reports a bad pattern, and gives the name of each group, the whole match being the first.
    pub(super) fn group_names(&self, machine: &Machine) -> Result<Vec<Option<Arc<str>>>> {
        let variant = Variant {
            subject: Subject::default(),
            backtracks: BACKTRACK_ALLOWANCES[0],
            refuses_empty: false,
        };
        Ok(self
            .compiled(machine, variant)?
            .capture_names()
            .map(|name| name.map(Arc::from))
            .collect())
    }

    /// Whether a search might read far past what it matches, as `a*b|a` and `(?=.*x)` do.
    /// It errs towards yes.
    fn may_reread(&self) -> bool {
        self.source.contains(['*', '+', '{'])
            && self.source.matches(['*', '+', '{', '?', '|']).count() > 1
    }

    fn compiled(&self, machine: &Machine, variant: Variant) -> Result<Rc<Regex>> {
        machine.read(&self.source)?;
        let key = (self.clone(), variant);
        if let Some(regex) = machine.patterns.0.borrow().get(&key) {
            return Ok(regex.clone());
        }
        let regex = Rc::new(self.compile(machine, variant)?);
        machine.patterns.0.borrow_mut().insert(key, regex.clone());
        Ok(regex)
    }

    fn compile(&self, machine: &Machine, variant: Variant) -> Result<Regex> {
        let too_large = || EvalError::new(ErrorKind::Limit, "the regular expression is too large");
        let invalid =
            |reason| EvalError::value(format!("the regular expression is not valid: {reason}"));
        if self.source.len() > MAX_PATTERN_BYTES {
            return Err(too_large());
        }
        let mut translated = translate(&self.source, self.flags, variant.subject)
            .map_err(|reason| invalid(reason).with_detail(&*self.source))?;
        if variant.refuses_empty {
            translated = format!(r"\G(?:{translated})(?!\G)");
        }
        for size in SIZE_ALLOWANCES {
            machine.spend(size / 16 + 32 * translated.len())?;
            machine.allocate::<u8>(size)?;
            match RegexBuilder::new(&translated)
                .backtrack_limit(variant.backtracks)
                .delegate_size_limit(size)
                .build()
            {
                Ok(regex) => return Ok(regex),
                Err(Error::CompileError(error)) if is_size_error(&error) => {}
                Err(error) => {
                    return Err(invalid("check its groups, references and look-behinds")
                        .with_detail(error.to_string()));
                }
            }
        }
        Err(too_large())
    }
}

fn is_size_error(error: &fancy_regex::CompileError) -> bool {
    matches!(error, fancy_regex::CompileError::InnerError(inner) if inner.size_limit().is_some())
}

/// The bytes of the whole match, then those of each group that took part.
pub(super) struct Match {
    pub whole: Range<usize>,
    pub groups: Vec<Option<Range<usize>>>,
}

/// Successive matches, by Python's rule: an empty match may touch the one before it, but not
/// another empty one.
pub(super) struct Matches {
    pattern: Pattern,
    pub text: Arc<str>,
    variant: Variant,
    position: usize,
    was_empty: bool,
    may_reread: bool,
}

impl Matches {
    pub(super) fn new(machine: &Machine, pattern: Pattern, text: Arc<str>) -> Result<Self> {
        machine.read(&text)?;
        let subject =
            Subject { has_unicode: !text.is_ascii(), ends_with_newline: text.ends_with('\n') };
        let variant =
            Variant { subject, backtracks: BACKTRACK_ALLOWANCES[0], refuses_empty: false };
        Ok(Self {
            may_reread: pattern.may_reread(),
            pattern,
            text,
            variant,
            position: 0,
            was_empty: false,
        })
    }

    pub(super) fn next(&mut self, machine: &Machine) -> Result<Option<Match>> {
        let mut found = if self.was_empty { self.search(machine, true)? } else { None };
        if found.is_none() {
            if self.was_empty {
                let Some(c) = self.text[self.position..].chars().next() else { return Ok(None) };
                self.position += c.len_utf8();
            }
            found = self.search(machine, false)?;
        }
        if let Some(found) = &found {
            (self.position, self.was_empty) = (found.whole.end, found.whole.is_empty());
        }
        Ok(found)
    }

    fn search(&self, machine: &Machine, refuses_empty: bool) -> Result<Option<Match>> {
        let left = self.text.len() - self.position;
        for (attempt, backtracks) in BACKTRACK_ALLOWANCES.into_iter().enumerate() {
            let regex = self
                .pattern
                .compiled(machine, Variant { backtracks, refuses_empty, ..self.variant })?;
            // At worst, each backtrack reads all the rest of the text again.
            let scans = if attempt == 0 { 1 } else { backtracks.min(left) };
            let reread = if self.may_reread { scans.saturating_mul(left) } else { 0 };
            machine.spend(
                8 + reread / REREAD_BYTES_PER_STEP + backtracks / 4 + regex.captures_len(),
            )?;
            let input =
                RegexInput::new(&*self.text).from_pos(self.position).anchored(refuses_empty);
            match regex.captures_input(input) {
                Ok(None) => return Ok(None),
                Ok(Some(captures)) => {
                    let mut groups = captures.iter().map(|group| group.map(|group| group.range()));
                    return Ok(groups
                        .next()
                        .flatten()
                        .map(|whole| Match { whole, groups: groups.collect() }));
                }
                Err(Error::RuntimeError(RuntimeError::BacktrackLimitExceeded)) => {}
                Err(_) => break,
            }
        }
        Err(EvalError::new(ErrorKind::Limit, "the regular expression backtracks too much"))
    }
}
