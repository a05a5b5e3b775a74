//! How Python spells values.

use std::sync::Arc;

use num_bigint::BigInt;

use super::number::{self, MAX_DIGITS};
use super::{Cursor, Entries, Machine, Mutability, Object, View};
use crate::error::{EvalError, Result};

/// yaql's `str()`: Python's, but for null and booleans that stand alone.
pub(crate) fn to_str(machine: &Machine, object: &Object) -> Result<Arc<str>> {
    match object {
        Object::Null => Ok("null".into()),
        Object::Bool(value) => Ok(value.to_string().into()),
        _ => python_str(machine, object),
    }
}

pub(crate) fn python_str(machine: &Machine, object: &Object) -> Result<Arc<str>> {
    Ok(match object {
        Object::String(text) => text.clone(),
        _ => repr(machine, object)?.into(),
    })
}

pub(crate) fn repr(machine: &Machine, object: &Object) -> Result<String> {
    let mut out = String::new();
    write(machine, &mut out, object).map(|()| out)
}

fn write(machine: &Machine, out: &mut String, object: &Object) -> Result<()> {
    let _level = machine.descend()?;
    let (open, close) = match object {
        Object::Dict(_, entries) => return write_entries(machine, out, entries),
        Object::List(Mutability::Frozen, items) => ("(", if items.len() == 1 { ",)" } else { ")" }),
        Object::List(Mutability::Mutable, _) => ("[", "]"),
        Object::Set(members) if members.is_empty() => ("frozenset(", ")"),
        Object::Set(_) => ("frozenset({", "})"),
        Object::View(View::Keys, _) => ("dict_keys([", "])"),
        Object::View(View::Values, _) => ("dict_values([", "])"),
        Object::View(View::Items, _) => ("dict_items([", "])"),
        _ => return machine.append(out, &scalar(machine, object)?),
    };
    machine.append(out, open)?;
    let (mut items, mut separator) = (Cursor::over(object)?, "");
    while let Some(item) = items.next(machine)? {
        machine.append(out, std::mem::replace(&mut separator, ", "))?;
        write(machine, out, &item)?;
    }
    machine.append(out, close)
}

fn write_entries(machine: &Machine, out: &mut String, entries: &Entries) -> Result<()> {
    machine.append(out, "{")?;
    for (index, (key, value)) in entries.iter().enumerate() {
        machine.append(out, if index == 0 { "" } else { ", " })?;
        write(machine, out, &key.object())?;
        machine.append(out, ": ")?;
        write(machine, out, value)?;
    }
    machine.append(out, "}")
}

fn scalar(machine: &Machine, object: &Object) -> Result<String> {
    object.readable()?;
    Ok(match object {
        Object::Null => "None".into(),
        Object::Bool(value) => if *value { "True" } else { "False" }.into(),
        Object::Int(value) => value.to_string(),
        Object::BigInt(value) => decimal(machine, value)?,
        Object::Float(value) => float(*value),
        Object::String(text) => {
            machine.spend(text.len() / if text.is_ascii() { 8 } else { 1 }).map(|()| quote(text))?
        }
        Object::DateTime(time) => time.to_string(),
        Object::Timespan(span) => span.to_string(),
        _ => format!("<{}>", object.type_name()),
    })
}

pub(crate) fn decimal(machine: &Machine, value: &BigInt) -> Result<String> {
    machine.spend(number::words(value).pow(2) / 8)?;
    let text = value.to_string();
    if text.trim_start_matches('-').len() > MAX_DIGITS {
        return Err(EvalError::value(format!(
            "an integer of more than {MAX_DIGITS} digits cannot become a string"
        )));
    }
    Ok(text)
}

/// The shortest digits that read back the same, with an exponent outside 0.0001 to 1e16.
pub(crate) fn float(value: f64) -> String {
    let (mantissa, exponent) = scientific(&format!("{value:e}"));
    match exponent {
        _ if !value.is_finite() => value.to_string().to_lowercase(),
        -4..16 if value.fract() == 0.0 => format!("{value}.0"),
        -4..16 => value.to_string(),
        _ => format!("{mantissa}e{exponent:+03}"),
    }
}

/// Splits Rust's `1.5e3` into mantissa and exponent.
pub(crate) fn scientific(text: &str) -> (String, i64) {
    let (mantissa, exponent) = text.split_once('e').unwrap_or((text, ""));
    (mantissa.to_owned(), exponent.parse().unwrap_or(0))
}

fn quote(text: &str) -> String {
    let mark = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut out = String::from(mark);
    for c in text.chars() {
        match c {
            '\\' | '\n' | '\r' | '\t' => out.extend(c.escape_default()),
            _ if c == mark => out.extend(['\\', c]),
            _ if is_printable(c) => out.push(c),
            _ => out.push_str(&escape_code(c)),
        }
    }
    out.push(mark);
    out
}

pub(crate) fn escape_code(c: char) -> String {
    match u32::from(c) {
        code @ ..0x100 => format!("\\x{code:02x}"),
        code @ ..0x10000 => format!("\\u{code:04x}"),
        code => format!("\\U{code:08x}"),
    }
}

fn is_printable(c: char) -> bool {
    // Rust uses Python's definition, except for a combining mark at the start of a string.
    (' '..='~').contains(&c) || (!c.is_ascii() && format!("a{c}").escape_debug().count() == 2)
}

/// Python counts the four separator controls as white space too.
pub(crate) fn is_space(c: char) -> bool {
    c.is_whitespace() || ('\x1c'..='\x1f').contains(&c)
}
