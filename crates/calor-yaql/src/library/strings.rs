//! Strings. Positions and lengths count characters, not bytes.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::call::{clamp, found_at};
use super::{BOTH, Call, Definition, FUNCTION, METHOD};
use crate::error::{EvalError, Result};
use crate::runtime::text::{is_space, to_str};
use crate::runtime::{Machine, Mutability, Object};

pub(super) const DEFINITIONS: &[Definition] = &[
    (FUNCTION, "str(value)", |c| Ok(Object::String(to_str(c.machine, &c.value(0))?))),
    (FUNCTION, "isString(arg)", |c| c.is(|value| matches!(value, Object::String(_)))),
    (FUNCTION, "concat(first: string, *more: string)", |c| {
        let mut out = String::new();
        [c.text(0)?]
            .into_iter()
            .chain(c.rest_texts()?)
            .try_for_each(|part| c.machine.append(&mut out, part))?;
        Ok(Object::String(out.into()))
    }),
    (BOTH, "len(string: string)", |c| Ok(c.text(0)?.chars().count().into())),
    (METHOD, "toUpper(string: string)", |c| c.machine.string(&c.text(0)?.to_uppercase())),
    (METHOD, "toLower(string: string)", |c| c.machine.string(&c.text(0)?.to_lowercase())),
    (METHOD, "split(string: string, [separator: string?], [maxSplits: int])", |c| {
        split(c, End::Start)
    }),
    (METHOD, "rightSplit(string: string, [separator: string?], [maxSplits: int])", |c| {
        split(c, End::Finish)
    }),
    (METHOD, "join(sequence: iterable, separator: string)", |c| join(c, 0, 1)),
    (METHOD, "join(separator: string, sequence: iterable)", |c| join(c, 1, 0)),
    (METHOD, "trim(string: string, [chars: string?])", |c| c.machine.string(trim(c, 1)?)),
    (METHOD, "trimLeft(string: string, [chars: string?])", |c| {
        c.machine.string(c.text(0)?.trim_start_matches(trimmed_chars(c, 1)?))
    }),
    (METHOD, "trimRight(string: string, [chars: string?])", |c| {
        c.machine.string(c.text(0)?.trim_end_matches(trimmed_chars(c, 1)?))
    }),
    (BOTH, "norm(string: string?, [chars: string?])", |c| match trim(c, 1)? {
        "" => Ok(Object::Null),
        text => c.machine.string(text),
    }),
    (BOTH, "isEmpty(string: string?, [trim: bool], [chars: string?])", |c| {
        Ok(Object::Bool(if c.int_or(1, 1) == 1 { trim(c, 2)?.is_empty() } else { !c.flag(0) }))
    }),
    (METHOD, "replace(string: string, old: string, new: string, [count: int])", |c| {
        replace(c.machine, c.text(0)?, c.text(1)?, c.text(2)?, c.int_or(3, -1)).map(Object::String)
    }),
    (METHOD, "replace(string: string, replacements: dict, [count: int])", |c| {
        let mut text = c.text(0)?.clone();
        for (old, new) in c.entries(1)? {
            new.readable()?;
            let (old, new) = (to_str(c.machine, &old.object())?, to_str(c.machine, new)?);
            text = replace(c.machine, &text, &old, &new, c.int_or(2, -1))?;
        }
        Ok(Object::String(text))
    }),
    (METHOD, "substring(string: string, start: int, [length: int])", substring),
    (METHOD, "indexOf(string: string, sub: string, [start: int], [length: int])", |c| {
        find(c, End::Start)
    }),
    (METHOD, "lastIndexOf(string: string, sub: string, [start: int], [length: int])", |c| {
        find(c, End::Finish)
    }),
    (METHOD, "startsWith(string: string, *prefixes: string)", |c| {
        has_affix(c, |text, affix| text.starts_with(affix))
    }),
    (METHOD, "endsWith(string: string, *suffixes: string)", |c| {
        has_affix(c, |text, affix| text.ends_with(affix))
    }),
    (METHOD, "toCharArray(string: string)", |c| c.machine.tuple(c.items(0)?)),
    (
        FUNCTION,
        "characters([digits: bool?], [hexdigits: bool?], [asciiLowercase: bool?], [asciiUppercase: bool?], \
         [asciiLetters: bool?], [letters: bool?], [octdigits: bool?], [punctuation: bool?], [printable: bool?], \
         [lowercase: bool?], [uppercase: bool?], [whitespace: bool?])",
        characters,
    ),
];

/// The end of a string at which a search begins.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Start,
    Finish,
}

/// A negative count means no limit.
fn at_most(count: i64) -> usize {
    usize::try_from(count).unwrap_or(usize::MAX)
}

fn split(c: &Call<'_>, from: End) -> Result<Object> {
    let (text, pieces) = (c.text(0)?, at_most(c.int_or(2, -1)).saturating_add(1));
    let parts: Box<dyn Iterator<Item = &str>> =
        match (c.optional_text(1)?.map(|separator| &**separator), from) {
            (Some(""), _) => {
                return Err(EvalError::value(
                    "the separator is empty; `.toCharArray()` gives the characters",
                ));
            }
            (Some(separator), End::Start) => Box::new(text.splitn(pieces, separator)),
            (Some(separator), End::Finish) => Box::new(text.rsplitn(pieces, separator)),
            (None, _) => Box::new(words(text, pieces, from)),
        };
    let parts = parts.map(|part| c.machine.spend(1).and_then(|()| c.machine.string(part)));
    let mut parts = parts.collect::<Result<Vec<_>>>()?;
    if from == End::Finish {
        parts.reverse();
    }
    c.machine.list(Mutability::Mutable, parts)
}

/// Splits at runs of white space. The last piece allowed keeps the space inside it and at its far
/// end.
fn words(mut rest: &str, pieces: usize, from: End) -> impl Iterator<Item = &str> {
    (1..=pieces).map_while(move |number| {
        rest = if from == End::Start {
            rest.trim_start_matches(is_space)
        } else {
            rest.trim_end_matches(is_space)
        };
        let cut = match from {
            _ if number == pieces => None,
            End::Start => rest.split_once(is_space),
            End::Finish => rest.rsplit_once(is_space).map(|(before, word)| (word, before)),
        };
        let word;
        (word, rest) = cut.unwrap_or((rest, ""));
        (!word.is_empty()).then_some(word)
    })
}

fn join(c: &Call<'_>, sequence: usize, separator: usize) -> Result<Object> {
    let (mut items, separator) = (c.cursor(sequence)?, c.text(separator)?);
    let (mut out, mut gap) = (String::new(), "");
    while let Some(item) = items.next(c.machine)? {
        c.machine.append(&mut out, std::mem::replace(&mut gap, separator))?;
        c.machine.append(&mut out, &to_str(c.machine, &item)?)?;
    }
    Ok(Object::String(out.into()))
}

fn trimmed_chars(c: &Call<'_>, index: usize) -> Result<impl Fn(char) -> bool> {
    let chars: Option<HashSet<char>> = c.optional_text(index)?.map(|chars| chars.chars().collect());
    Ok(move |candidate| {
        chars.as_ref().map_or_else(|| is_space(candidate), |chars| chars.contains(&candidate))
    })
}

/// Null counts as the empty string.
fn trim<'a>(c: &'a Call<'_>, chars: usize) -> Result<&'a str> {
    Ok(c.optional_text(0)?.map_or("", |text| text).trim_matches(trimmed_chars(c, chars)?))
}

fn replace(machine: &Machine, text: &str, old: &str, new: &str, count: i64) -> Result<Arc<str>> {
    machine.spend(1).and(machine.read(text)).and(machine.read(old))?;
    let (mut out, mut done) = (String::new(), 0);
    for (start, _) in text.match_indices(old).take(at_most(count)) {
        machine.spend(1)?;
        machine.append(&mut out, &text[done..start])?;
        machine.append(&mut out, new)?;
        done = start + old.len();
    }
    machine.append(&mut out, &text[done..])?;
    Ok(out.into())
}

/// The characters from `start` up to `end`.
fn slice(text: &str, start: usize, end: usize) -> &str {
    let byte = |text: &str, position| {
        text.char_indices().nth(position).map_or(text.len(), |(byte, _)| byte)
    };
    let tail = &text[byte(text, start)..];
    &tail[..byte(tail, end.saturating_sub(start))]
}

fn from_start(position: i64, length: usize) -> i64 {
    if position < 0 { position + length as i64 } else { position }
}

fn substring(c: &Call<'_>) -> Result<Object> {
    let text = c.text(0)?;
    let size = text.chars().count();
    let start = from_start(c.int(1), size);
    let length = Some(c.int_or(2, -1)).filter(|length| *length >= 0).unwrap_or(size as i64);
    c.machine.string(slice(text, clamp(start, size), clamp(start.saturating_add(length), size)))
}

fn find(c: &Call<'_>, from: End) -> Result<Object> {
    let (text, wanted) = (c.text(0)?, &**c.text(1)?);
    let size = text.chars().count();
    let start = if c.optional(3).is_some() { from_start(c.int(2), size) } else { c.int(2) };
    let end = match c.int_or(3, -1) {
        ..0 => size,
        length => clamp(start.saturating_add(length), size),
    };
    let first = clamp(start, size);
    if start > size as i64 || first > end {
        return Ok(found_at(None));
    }
    let window = slice(text, first, end);
    let byte = if from == End::Start { window.find(wanted) } else { window.rfind(wanted) };
    Ok(found_at(byte.map(|byte| first + window[..byte].chars().count())))
}

fn has_affix(c: &Call<'_>, test: fn(&str, &str) -> bool) -> Result<Object> {
    let text = c.text(0)?;
    Ok(Object::Bool(c.rest_texts()?.into_iter().any(|affix| test(text, affix))))
}

fn characters(c: &Call<'_>) -> Result<Object> {
    let is_blank = |c: &char| matches!(c, ' ' | '\t'..='\r');
    let classes: [&dyn Fn(&char) -> bool; 12] = [
        &char::is_ascii_digit,
        &char::is_ascii_hexdigit,
        &char::is_ascii_lowercase,
        &char::is_ascii_uppercase,
        &char::is_ascii_alphabetic,
        &char::is_ascii_alphabetic,
        &|c| c.is_digit(8),
        &char::is_ascii_punctuation,
        &|c| c.is_ascii_graphic() || is_blank(c),
        &char::is_ascii_lowercase,
        &char::is_ascii_uppercase,
        &is_blank,
    ];
    let wanted = classes.into_iter().enumerate().filter(|(index, _)| c.flag(*index));
    let chosen: BTreeSet<char> =
        wanted.flat_map(|(_, class)| ('\0'..='\x7f').filter(class)).collect();
    c.machine.spend(128)?;
    c.machine
        .tuple(chosen.into_iter().map(|member| Object::String(member.to_string().into())).collect())
}
