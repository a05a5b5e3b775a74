//! The standard library, and how a call finds its function.

mod call;
mod collections;
mod date_text;
mod dates;
mod dispatch;
mod format;
mod grouping;
mod math;
mod ordering;
mod pattern;
mod python_regex;
mod queries;
mod regex;
mod sequences;
mod signature;
mod strings;
mod system;

use std::collections::BTreeMap;
use std::sync::LazyLock;

use call::Call;
pub(crate) use dispatch::invoke;
pub(crate) use ordering::Ordered;
pub(crate) use pattern::{Pattern, PatternCache};
pub(crate) use regex::is_match;
use signature::Signature;
pub(crate) use system::defined_name;

use crate::error::{Result, UnknownFunction};
use crate::runtime::Object;

/// Whether a call is written `name(x)` or `x.name()`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Style {
    Function,
    Method,
}

const FUNCTION: &[Style] = &[Style::Function];
const METHOD: &[Style] = &[Style::Method];
const BOTH: &[Style] = &[Style::Function, Style::Method];

type Body = fn(&Call<'_>) -> Result<Object>;

/// How a function may be called, its [`Signature`], and its code. Of overloads, the first that fits
/// wins.
type Definition = (&'static [Style], &'static str, Body);

struct Overload {
    styles: &'static [Style],
    signature: Signature,
    body: Body,
}

const DEFINITIONS: [&[Definition]; 11] = [
    system::DEFINITIONS,
    strings::DEFINITIONS,
    format::DEFINITIONS,
    math::DEFINITIONS,
    collections::DEFINITIONS,
    queries::DEFINITIONS,
    sequences::DEFINITIONS,
    ordering::DEFINITIONS,
    grouping::DEFINITIONS,
    regex::DEFINITIONS,
    dates::DEFINITIONS,
];

static LIBRARY: LazyLock<BTreeMap<&str, Vec<Overload>>> = LazyLock::new(|| {
    let mut library = BTreeMap::<_, Vec<_>>::new();
    for &(styles, text, body) in DEFINITIONS.into_iter().flatten() {
        for (name, signature) in Signature::parse(text).into_iter().flatten() {
            library.entry(name).or_default().push(Overload { styles, signature, body });
        }
    }
    library
});

fn overloads(name: &str, style: Style) -> Vec<&'static Overload> {
    LIBRARY
        .get(name)
        .into_iter()
        .flatten()
        .filter(|overload| overload.styles.contains(&style))
        .collect()
}

pub(crate) fn exists(name: &str, style: Style) -> bool {
    !overloads(name, style).is_empty()
}

pub(crate) fn unknown(name: &str, style: Style, offset: usize) -> UnknownFunction {
    let hint = match style {
        Style::Function if name == "not" => Some("put a space between `not` and `(`".to_owned()),
        Style::Function if exists(name, Style::Method) => {
            Some(format!("it is a method: write `value.{name}()`"))
        }
        Style::Method if exists(name, Style::Function) => {
            Some(format!("it is a function: write `{name}(value)`"))
        }
        _ => similar(name).map(|known| format!("did you mean `{known}`?")),
    };
    UnknownFunction { name: name.to_owned(), is_method: style == Style::Method, offset, hint }
}

fn similar(name: &str) -> Option<&'static str> {
    let name = name.to_lowercase().replace('_', "");
    match name.as_str() {
        "length" | "size" => Some("len"),
        "sort" | "sorted" | "sortby" => Some("orderBy"),
        "unique" | "uniq" => Some("distinct"),
        "strip" => Some("trim"),
        "upper" => Some("toUpper"),
        "lower" => Some("toLower"),
        "tostring" | "string" => Some("str"),
        "if" => Some("switch"),
        _ => LIBRARY
            .keys()
            .filter(|known| known.len().abs_diff(name.len()) <= 2)
            .map(|known| (strsim::osa_distance(&name, &known.to_lowercase()), *known))
            .min()
            .and_then(|(distance, known)| (distance <= name.len() / 3).then_some(known)),
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_signature_parses() {
        for (_, text, _) in super::DEFINITIONS.into_iter().flatten() {
            assert!(super::Signature::parse(text).is_some(), "{text}");
        }
    }
}
