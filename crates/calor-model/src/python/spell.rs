use std::borrow::Cow;

use crate::{Data, Value};

/// `str(value)`: text as it is, and anything else as [`repr`] has it.
pub fn str(value: &Value) -> Cow<'_, str> {
    value.as_str().map_or_else(|| repr(value).into(), Cow::from)
}

/// `repr(value)`: `None`, `True`, `['a', 1]`.
pub fn repr(value: &Value) -> String {
    spelt(value, Notation::Python)
}

/// `json.dumps(value)`: ASCII, with a space after each comma and colon.
pub fn dumps(value: &Value) -> String {
    spelt(value, Notation::Json)
}

/// `json.dumps(value, sort_keys=True)`.
pub fn dumps_sorted(value: &Value) -> String {
    spelt(value, Notation::SortedJson)
}

/// `repr(float)`: `1.0`, `1e+16`, `1e-05`, `inf`.
pub fn float_repr(number: f64) -> String {
    // Rust picks the same digits and turns to an exponent at the same sizes.
    let text = format!("{number:?}").to_lowercase();
    match text.split_once('e') {
        None => text,
        Some((digits, power)) => match power.strip_prefix('-') {
            Some(power) => format!("{digits}e-{power:0>2}"),
            None => format!("{digits}e+{power:0>2}"),
        },
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Notation {
    Python,
    Json,
    SortedJson,
}

fn spelt(value: &Value, notation: Notation) -> String {
    let mut out = String::new();
    write(&mut out, value, notation);
    out
}

fn write(out: &mut String, value: &Value, notation: Notation) {
    let python = notation == Notation::Python;
    let quote = if python { quote_python } else { quote_json };
    match value.data() {
        Data::Null | Data::Unknown(_) => out.push_str(if python { "None" } else { "null" }),
        Data::Bool(true) => out.push_str(if python { "True" } else { "true" }),
        Data::Bool(false) => out.push_str(if python { "False" } else { "false" }),
        Data::Int(number) => out.push_str(&number.to_string()),
        Data::BigInt(number) => out.push_str(&number.to_string()),
        Data::Float(number) if python || number.is_finite() => out.push_str(&float_repr(*number)),
        Data::Float(number) => out.push_str(&number.to_string().replace("inf", "Infinity")),
        Data::String(text) => quote(out, text),
        Data::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                write(out, item, notation);
            }
            out.push(']');
        }
        Data::Map(map) => {
            let mut entries: Vec<_> = map.iter().collect();
            if notation == Notation::SortedJson {
                entries.sort_by_key(|(key, _)| *key);
            }
            out.push('{');
            for (index, (key, item)) in entries.into_iter().enumerate() {
                out.push_str(if index > 0 { ", " } else { "" });
                quote(out, key);
                out.push_str(": ");
                write(out, item, notation);
            }
            out.push('}');
        }
    }
}

fn quote_json(out: &mut String, text: &str) {
    out.push('"');
    for letter in text.chars() {
        match letter {
            '"' | '\\' | '\n' | '\r' | '\t' => out.extend(letter.escape_default()),
            '\u{8}' => out.push_str("\\b"),
            '\u{c}' => out.push_str("\\f"),
            ' '..='~' => out.push(letter),
            _ => out.extend(
                letter.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")),
            ),
        }
    }
    out.push('"');
}

fn quote_python(out: &mut String, text: &str) {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    out.push(quote);
    for letter in text.chars() {
        let code = u32::from(letter);
        match letter {
            '\\' | '\n' | '\r' | '\t' => out.extend(letter.escape_default()),
            _ if letter == quote => out.extend(['\\', quote]),
            _ if is_printable(letter) => out.push(letter),
            '\0'..='\u{ff}' => out.push_str(&format!("\\x{code:02x}")),
            '\u{100}'..='\u{ffff}' => out.push_str(&format!("\\u{code:04x}")),
            _ => out.push_str(&format!("\\U{code:08x}")),
        }
    }
    out.push(quote);
}

/// Rust's debug escaping has Python's idea of printable, past a text's first character.
fn is_printable(letter: char) -> bool {
    matches!(letter, ' '..='~') || format!("a{letter}").escape_debug().count() == 2
}
