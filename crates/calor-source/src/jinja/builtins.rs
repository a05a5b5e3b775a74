//! The filters and methods in which minijinja differs from Python's Jinja, or that it lacks.

use std::cmp::Reverse;

use calor_model::{Value, python};
use minijinja::value::{Kwargs, Rest, ValueKind};
use minijinja::{Environment, Error, FormatStyle, State, Value as Jinja, format_filter};
use minijinja_contrib::filters as contrib;

use super::rewrite::{CHANGEABLE, PERCENT};
use super::values::{changeable, from_jinja, invalid, spell};

/// The widest indent or padding.
const WIDEST: usize = 1 << 16;

pub(super) fn add_to(environment: &mut Environment) {
    minijinja_contrib::add_to_environment(environment);
    environment.set_unknown_method_callback(|state, value, method, arguments| {
        match value.as_str().and_then(|text| text_method(text, method, arguments)) {
            Some(result) => Ok(result),
            None => minijinja_contrib::pycompat::unknown_method_callback(
                state, value, method, arguments,
            ),
        }
    });
    environment.set_formatter(|output, _, value| Ok(output.write_str(&spell(value)?)?));
    environment.add_filter(PERCENT, percent);
    environment.add_filter(CHANGEABLE, changeable);
    environment.add_filter("string", |value: Jinja| spell(&value));
    environment.add_filter("tojson", to_json);
    environment.add_filter("int", integer);
    environment.add_filter("float", |value: Jinja, default: Option<Jinja>| {
        number(&value).map_or(default.unwrap_or(0.0.into()), Jinja::from)
    });
    environment.add_filter("replace", |text: String, old: String, new: String, most| {
        text.replacen(&old, &new, Option::unwrap_or(most, usize::MAX))
    });
    environment.add_filter("round", round);
    environment.add_filter("join", |items: Jinja, separator: Option<String>, named: Kwargs| {
        let parts = attributes(&items, &named)?.iter().map(spell).collect::<Result<Vec<_>, _>>()?;
        Ok::<_, Error>(parts.join(&separator.or(named.get("d")?).unwrap_or_default()))
    });
    environment.add_filter("sum", |state: &State, items: Jinja, named: Kwargs| {
        let start = named.get::<Option<Jinja>>("start")?;
        let all = start.into_iter().chain(attributes(&items, &named)?);
        minijinja::filters::sum(state, all.collect())
    });
    environment.add_filter("min", |items: Jinja, named: Kwargs| {
        let keyed = attributes(&items, &named)?.into_iter().zip(items.try_iter()?);
        Ok::<_, Error>(keyed.min_by_key(|(key, _)| key.clone()).unwrap_or_default().1)
    });
    environment.add_filter("max", |items: Jinja, named: Kwargs| {
        let keyed = attributes(&items, &named)?.into_iter().zip(items.try_iter()?);
        Ok::<_, Error>(keyed.min_by_key(|(key, _)| Reverse(key.clone())).unwrap_or_default().1)
    });
    environment.add_filter("truncate", |state: &State, text: Jinja, given: Rest<Jinja>| {
        contrib::truncate(state, &text, by_name(&["length", "killwords", "end", "leeway"], &given))
    });
    environment.add_filter("wordwrap", |text: Jinja, given: Rest<Jinja>| {
        contrib::wordwrap(&text, by_name(&["width", "break_long_words", "wrapstring"], &given))
    });
    environment.add_filter("urlencode", |value: Jinja| {
        let text = minijinja::filters::urlencode(&value)?;
        Ok::<_, Error>(if value.as_str().is_some() { text } else { text.replace("%20", "+") })
    });
    environment.add_filter("e", escape);
    environment.add_filter("escape", escape);
    environment.add_filter("center", |text: String, width: Option<usize>| {
        padded(&text, "center", width.unwrap_or(80), " ")
    });
}

/// The items or, if the filter is given an `attribute`, that part of each.
fn attributes(items: &Jinja, named: &Kwargs) -> Result<Vec<Jinja>, Error> {
    let path = named.get::<Option<String>>("attribute")?.unwrap_or_default();
    let part = |item: Jinja| path.split_terminator('.').try_fold(item, |it, key| it.get_attr(key));
    items.try_iter()?.map(part).collect()
}

/// A filter's arguments, with those that were given by position under these names.
fn by_name(names: &[&str], given: &[Jinja]) -> Kwargs {
    let (named, positional): (Vec<_>, Vec<_>) = given.iter().partition(|it| it.is_kwargs());
    let named = named.into_iter().flat_map(|it| it.as_object()?.try_iter_pairs()).flatten();
    let positional =
        names.iter().map(|name| (*name).to_owned()).zip(positional.into_iter().cloned());
    positional.chain(named.map(|(name, value)| (name.to_string(), value))).collect()
}

fn escape(value: Jinja) -> Result<String, Error> {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&#34;"), ('\'', "&#39;")];
    Ok(entities.into_iter().fold(spell(&value)?, |text, (sign, new)| text.replace(sign, new)))
}

fn round(value: Jinja, given: Rest<Jinja>) -> Result<Jinja, Error> {
    let named = by_name(&["precision", "method"], &given);
    let scale = 10_f64.powi(named.get::<Option<i32>>("precision")?.unwrap_or(0));
    let scaled = f64::try_from(value.clone())? * scale;
    Ok(match named.get("method")? {
        Some("ceil") => (scaled.ceil() / scale).into(),
        Some("floor") => (scaled.floor() / scale).into(),
        _ if value.is_integer() && scale >= 1.0 => value,
        _ => (scaled.round_ties_even() / scale).into(),
    })
}

fn percent(left: Jinja, right: Jinja) -> Result<Jinja, Error> {
    if let Some(format) = left.as_str() {
        let is_tuple = right.kind() == ValueKind::Seq;
        let arguments = if is_tuple { right.try_iter()?.collect() } else { vec![right] };
        return format_filter(FormatStyle::Printf, format, &arguments).map(Jinja::from);
    }
    let by_zero = || invalid("the remainder of a division by zero");
    if left.is_integer() && right.is_integer() {
        let (left, right) = (i128::try_from(left)?, i128::try_from(right)?);
        let rest = left.checked_rem(right).ok_or_else(by_zero)?;
        return Ok(
            (if rest != 0 && (rest < 0) != (right < 0) { rest + right } else { rest }).into()
        );
    }
    let (left, right) = (f64::try_from(left)?, f64::try_from(right)?);
    if right == 0.0 { Err(by_zero()) } else { Ok((left - right * (left / right).floor()).into()) }
}

/// With sorted keys, and with what HTML would read as markup escaped.
fn to_json(value: Jinja, indent: Option<usize>, named: Kwargs) -> Result<String, Error> {
    let value = from_jinja(&value)?;
    let text = match indent.or(named.get("indent")?) {
        Some(indent) if indent > 64 => {
            return Err(invalid("the indent is too wide"));
        }
        Some(indent) => indented(&value, &" ".repeat(indent), "\n"),
        None => python::dumps_sorted(&value),
    };
    let escape =
        |text: String, letter: char| text.replace(letter, &format!("\\u{:04x}", u32::from(letter)));
    Ok(['<', '>', '&', '\''].into_iter().fold(text, escape))
}

fn indented(value: &Value, step: &str, line: &str) -> String {
    let inner = format!("{line}{step}");
    let mut entries: Vec<_> = value.entries().iter().collect();
    entries.sort_by_key(|(key, _)| *key);
    let entries = entries.into_iter().map(|(key, value)| {
        format!("{}: {}", python::dumps(&key.clone().into()), indented(value, step, &inner))
    });
    let items = value.items().iter().map(|item| indented(item, step, &inner));
    let parts = entries.chain(items).collect::<Vec<_>>().join(&format!(",{inner}"));
    match value.as_list() {
        _ if parts.is_empty() => python::dumps(value),
        Some(_) => format!("[{inner}{parts}{line}]"),
        None => format!("{{{inner}{parts}{line}}}"),
    }
}

/// What is no number gives the default.
fn integer(value: Jinja, given: Rest<Jinja>) -> Result<Jinja, Error> {
    let named = by_name(&["default", "base"], &given);
    let base = named.get::<Option<u32>>("base")?.unwrap_or(10);
    let written = value.as_str().filter(|_| (2..=36).contains(&base)).and_then(|text| {
        let prefix = [(2, "0b"), (8, "0o"), (16, "0x")].into_iter().find(|it| it.0 == base);
        i128::from_str_radix(text.trim().trim_start_matches(prefix.map_or("+", |it| it.1)), base)
            .ok()
    });
    let whole = written.or_else(|| i128::try_from(value.clone()).ok());
    let whole = whole.or_else(|| number(&value).filter(|it| it.is_finite()).map(|it| it as i128));
    Ok(whole.map(Jinja::from).or(named.get("default")?).unwrap_or(0.into()))
}

fn number(value: &Jinja) -> Option<f64> {
    match value.kind() {
        ValueKind::String => value.as_str()?.trim().parse().ok(),
        ValueKind::Bool => Some(u8::from(value.is_true()).into()),
        _ => f64::try_from(value.clone()).ok(),
    }
}

fn text_method(text: &str, method: &str, arguments: &[Jinja]) -> Option<Jinja> {
    let word = |index: usize| arguments.get(index).and_then(Jinja::as_str);
    let count = |index: usize| arguments.get(index).and_then(Jinja::as_usize);
    let list = |parts: &[&str]| Jinja::from_iter(parts.iter().copied());
    Some(match method {
        "ljust" | "rjust" | "center" => {
            padded(text, method, count(0)?, word(1).unwrap_or(" ")).into()
        }
        "zfill" => {
            let (sign, digits) = text.split_at(usize::from(text.starts_with(['+', '-'])));
            let width = count(0)?.saturating_sub(sign.len());
            format!("{sign}{}", padded(digits, "rjust", width, "0")).into()
        }
        "rsplit" => {
            let most = count(1).map_or(usize::MAX, |it| it.saturating_add(1));
            let mut parts: Vec<_> = text.rsplitn(most, word(0)?).collect();
            parts.reverse();
            list(&parts)
        }
        "partition" => match text.split_once(word(0)?) {
            Some((before, after)) => list(&[before, word(0)?, after]),
            None => list(&[text, "", ""]),
        },
        "rpartition" => match text.rsplit_once(word(0)?) {
            Some((before, after)) => list(&[before, word(0)?, after]),
            None => list(&["", "", text]),
        },
        "removeprefix" => text.strip_prefix(word(0)?).unwrap_or(text).into(),
        "removesuffix" => text.strip_suffix(word(0)?).unwrap_or(text).into(),
        _ => return None,
    })
}

fn padded(text: &str, method: &str, width: usize, filler: &str) -> String {
    let missing = width.min(WIDEST).saturating_sub(text.chars().count());
    let left = match method {
        "ljust" => 0,
        "rjust" => missing,
        _ => missing / 2 + (missing & width & 1),
    };
    let fill = |count| String::from_iter(filler.chars().take(1).cycle().take(count));
    format!("{}{text}{}", fill(left), fill(missing - left))
}
