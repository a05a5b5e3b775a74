//! Functions that take a regular expression.

use std::ops::Range;
use std::rc::Rc;
use std::sync::Arc;

use super::call::against_signature;
use super::pattern::{Match, Matches, Pattern};
use super::python_regex::{Flags, Numeric, control, numeric_escape};
use super::{Call, Definition, FUNCTION, METHOD};
use crate::error::{EvalError, Result};
use crate::runtime::{Cursor, Entries, Key, Lambda, Machine, Mutability, Object};

pub(super) const DEFINITIONS: &[Definition] = &[
    (
        FUNCTION,
        "regex(pattern: string, [ignoreCase: bool?], [multiLine: bool?], [dotAll: bool?])",
        |c| {
            let flags = Flags {
                ignore_case: c.flag(1),
                multi_line: c.flag(2),
                dot_all: c.flag(3),
                ..Flags::default()
            };
            let pattern = Pattern { source: c.text(0)?.clone(), flags };
            pattern.group_names(c.machine).map(|_| Object::Regex(Rc::new(pattern)))
        },
    ),
    (FUNCTION, "isRegex(value)", |c| c.is(|value| matches!(value, Object::Regex(_)))),
    (FUNCTION, "escapeRegex(string: string)", |c| {
        let escape = |c| {
            "()[]{}?*+-|^$\\.&~# \t\n\r\x0b\x0c".contains(c).then_some('\\').into_iter().chain([c])
        };
        c.machine.string(&c.text(0)?.chars().flat_map(escape).collect::<String>())
    }),
    (METHOD, "matches(regexp: regex, string: string)", |c| {
        is_match(c.machine, &c.value(0), c.text(1)?).map(Object::Bool)
    }),
    (METHOD, "matches(string: string, regexp: string)", |c| {
        is_match(c.machine, &c.value(1), c.text(0)?).map(Object::Bool)
    }),
    (METHOD, "search(regexp: regex, string: string, [selector: lambda])", |c| {
        Ok(search_all(c)?.next(c.machine)?.unwrap_or_default())
    }),
    (METHOD, "searchAll(regexp: regex, string: string, [selector: lambda])", |c| {
        Ok(search_all(c)?.into_stream())
    }),
    (METHOD, "split(regexp: regex, string: string, [maxSplit: int])", split),
    (METHOD, "split(string: string, regexp: regex, [maxSplit: int])", split),
    (METHOD, "replace(regexp: regex, string: string, repl: string, [count: int])", replace),
    (METHOD, "replace(string: string, regexp: regex, repl: string, [count: int])", replace),
    (METHOD, "replaceBy(regexp: regex, string: string, repl: lambda, [count: int])", replace_by),
    (METHOD, "replaceBy(string: string, regexp: regex, repl: lambda, [count: int])", replace_by),
];

/// `pattern` is a regex or a string.
pub(crate) fn is_match(machine: &Machine, pattern: &Object, text: &Arc<str>) -> Result<bool> {
    let pattern = match pattern {
        Object::Regex(pattern) => Pattern::clone(pattern),
        Object::String(source) => Pattern { source: source.clone(), flags: Flags::default() },
        _ => return Err(against_signature()),
    };
    Ok(Matches::new(machine, pattern, text.clone())?.next(machine)?.is_some())
}

/// A search by the regex and the string that are the first two arguments, in either order.
struct Search {
    matches: Matches,
    names: Vec<Option<Arc<str>>>,
    /// How many more matches are wanted.
    remaining: usize,
    /// A byte offset, and the number of characters before it.
    counted: (usize, usize),
}

impl Search {
    /// A `count` of zero means all matches.
    fn new(c: &Call<'_>, count: i64) -> Result<Self> {
        let ((Object::Regex(pattern), Object::String(text))
        | (Object::String(text), Object::Regex(pattern))) = (c.value(0), c.value(1))
        else {
            return Err(against_signature());
        };
        Ok(Self {
            names: pattern.group_names(c.machine)?,
            matches: Matches::new(c.machine, Pattern::clone(&pattern), text)?,
            remaining: if count == 0 { usize::MAX } else { usize::try_from(count).unwrap_or(0) },
            counted: (0, 0),
        })
    }

    fn next(&mut self, machine: &Machine) -> Result<Option<Match>> {
        let Some(remaining) = self.remaining.checked_sub(1) else { return Ok(None) };
        self.remaining = remaining;
        self.matches.next(machine)
    }

    fn text(&self, machine: &Machine, range: Option<Range<usize>>) -> Result<Object> {
        range
            .and_then(|range| self.matches.text.get(range))
            .map_or(Ok(Object::Null), |text| machine.string(text))
    }

    /// Counts from the last position asked for, so that a whole search stays linear.
    fn position(&mut self, machine: &Machine, byte: usize) -> Result<Object> {
        let (known, count) = self.counted;
        let between = &self.matches.text[known.min(byte)..known.max(byte)];
        machine.read(between)?;
        let distance = between.chars().count();
        self.counted = (byte, if byte >= known { count + distance } else { count - distance });
        Ok(self.counted.1.into())
    }

    /// Calls `selector` with the match as `$1`, its groups from `$2` on, and named groups under
    /// their names too.
    fn select(&mut self, machine: &Machine, found: &Match, selector: &Lambda) -> Result<Object> {
        let mut records = Vec::new();
        for range in [&Some(found.whole.clone())].into_iter().chain(&found.groups) {
            let (start, end) = match range {
                Some(range) => {
                    (self.position(machine, range.start)?, self.position(machine, range.end)?)
                }
                None => (Object::Int(-1), Object::Int(-1)),
            };
            let fields =
                [("value", self.text(machine, range.clone())?), ("start", start), ("end", end)];
            let fields = fields
                .map(|(name, value)| Ok((Key::new(machine, Object::String(name.into()))?, value)));
            records.push(
                machine
                    .dict(Mutability::Mutable, fields.into_iter().collect::<Result<Entries>>()?)?,
            );
        }
        let named = self
            .names
            .iter()
            .zip(&records)
            .filter_map(|(name, record)| Some((name.clone()?, record.clone())));
        let named = named.collect();
        selector.call(machine, records, named)
    }

    /// Copies the text, with `write` supplying what stands for each match.
    fn substitute(
        &mut self,
        machine: &Machine,
        write: impl Fn(&mut Self, &Match, &mut String) -> Result<()>,
    ) -> Result<Object> {
        let (text, mut out, mut done) = (self.matches.text.clone(), String::new(), 0);
        while let Some(found) = self.next(machine)? {
            machine.append(&mut out, &text[done..found.whole.start])?;
            write(self, &found, &mut out)?;
            done = found.whole.end;
        }
        machine.append(&mut out, &text[done..])?;
        Ok(Object::String(out.into()))
    }
}

fn search_all(c: &Call<'_>) -> Result<Cursor> {
    let (mut search, selector) = (Search::new(c, 0)?, c.optional_lambda(2));
    Ok(Cursor::new(move |machine| match (search.next(machine)?, &selector) {
        (None, _) => Ok(None),
        (Some(found), Some(selector)) => search.select(machine, &found, selector).map(Some),
        (Some(found), None) => search.text(machine, Some(found.whole)).map(Some),
    }))
}

/// What the groups captured is kept between the pieces.
fn split(c: &Call<'_>) -> Result<Object> {
    let (mut search, mut pieces, mut done) = (Search::new(c, c.int(2))?, Vec::new(), 0);
    while let Some(found) = search.next(c.machine)? {
        for range in [Some(done..found.whole.start)].into_iter().chain(found.groups) {
            pieces.push(search.text(c.machine, range)?);
        }
        done = found.whole.end;
    }
    pieces.push(search.text(c.machine, Some(done..search.matches.text.len()))?);
    c.machine.list(Mutability::Mutable, pieces)
}

fn replace_by(c: &Call<'_>) -> Result<Object> {
    let selector = c.lambda(2)?;
    Search::new(c, c.int(3))?.substitute(c.machine, |search, found, out| {
        match search.select(c.machine, found, &selector)? {
            Object::String(text) => c.machine.append(out, &text),
            Object::Null => Ok(()),
            other => Err(EvalError::value(format!(
                "`replaceBy` needs a string but was given {}",
                other.type_name()
            ))),
        }
    })
}

fn replace(c: &Call<'_>) -> Result<Object> {
    let mut search = Search::new(c, c.int(3))?;
    let template = parse_replacement(c.text(2)?, &search.names)
        .map_err(|reason| EvalError::value(format!("the replacement is not valid: {reason}")))?;
    search.substitute(c.machine, |search, found, out| {
        c.machine.spend(template.len())?;
        for (text, group) in &template {
            let range = match group {
                Some(0) => Some(found.whole.clone()),
                Some(number) => found.groups.get(number - 1).cloned().flatten(),
                None => None,
            };
            c.machine.append(out, text)?;
            c.machine.append(
                out,
                range.and_then(|range| search.matches.text.get(range)).unwrap_or(""),
            )?;
        }
        Ok(())
    })
}

/// Cuts a replacement into runs of text, each but the last followed by a group: `\1`, `\g<1>` or
/// `\g<name>`.
fn parse_replacement(
    text: &str,
    names: &[Option<Arc<str>>],
) -> Result<Vec<(String, Option<usize>)>, &'static str> {
    const NO_GROUP: &str = "it refers to a group that the pattern does not have";
    let (mut pieces, mut run, mut chars) = (Vec::new(), String::new(), text.chars().peekable());
    while let Some(c) = chars.next() {
        let escaped =
            if c == '\\' { Some(chars.next().ok_or("it ends with a backslash")?) } else { None };
        let piece = match escaped {
            None | Some('\\') => Numeric::Char(c),
            Some(digit @ '0'..='9') => numeric_escape(digit, &mut chars)?,
            Some('g') if chars.next_if_eq(&'<').is_some() => {
                let name: String = std::iter::from_fn(|| chars.next_if(|c| *c != '>')).collect();
                let number = name
                    .parse()
                    .ok()
                    .or_else(|| names.iter().position(|known| known.as_deref() == Some(&name)));
                Numeric::Group(chars.next().and(number).ok_or(NO_GROUP)?)
            }
            Some(letter) if letter.is_ascii_alphabetic() => {
                Numeric::Char(control(letter).ok_or("it has an unknown escape")?)
            }
            Some(other) => {
                run.push('\\');
                Numeric::Char(other)
            }
        };
        match piece {
            Numeric::Char(c) => run.push(c),
            Numeric::Group(number) if number < names.len() => {
                pieces.push((std::mem::take(&mut run), Some(number)))
            }
            Numeric::Group(_) => return Err(NO_GROUP),
        }
    }
    pieces.push((run, None));
    Ok(pieces)
}
