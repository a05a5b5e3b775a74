//! Values as the stock hooks, which are Python, give them to programs.

use serde_json::{Number, Value};

/// Python's `str`.
pub(crate) fn str(value: &Value) -> String {
    match value {
        Value::String(text) => text.clone(),
        value => written(value, &["None", "False", "True"], repr_text),
    }
}

/// Python's `json.dumps`.
pub(crate) fn dumps(value: &Value) -> String {
    written(value, &["null", "false", "true"], json_text)
}

fn written(value: &Value, words: &[&str; 3], quote: fn(&str) -> String) -> String {
    let inner = |value| written(value, words, quote);
    match value {
        Value::Null => words[0].to_owned(),
        Value::Bool(flag) => words[1 + usize::from(*flag)].to_owned(),
        Value::Number(number) => number_text(number),
        Value::String(text) => quote(text),
        Value::Array(items) => {
            format!("[{}]", items.iter().map(inner).collect::<Vec<_>>().join(", "))
        }
        Value::Object(map) => {
            let pairs = map.iter().map(|(key, value)| format!("{}: {}", quote(key), inner(value)));
            format!("{{{}}}", pairs.collect::<Vec<_>>().join(", "))
        }
    }
}

fn number_text(number: &Number) -> String {
    let Some(float) = number.as_f64().filter(|_| number.is_f64()) else {
        return number.to_string();
    };
    // Rust turns to an exponent at the same sizes, but neither signs nor pads it.
    let text = format!("{float:?}");
    match text.split_once('e').and_then(|(head, tail)| Some((head, tail.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

fn repr_text(text: &str) -> String {
    let quote = if text.contains('\'') && !text.contains('"') { '"' } else { '\'' };
    let mut quoted = String::from(quote);
    for character in text.chars() {
        match character {
            '\\' | '\n' | '\r' | '\t' => quoted.extend(character.escape_default()),
            _ if character == quote => quoted.extend(['\\', quote]),
            _ if character.is_control() => quoted += &format!("\\x{:02x}", u32::from(character)),
            _ => quoted.push(character),
        }
    }
    quoted.push(quote);
    quoted
}

fn json_text(text: &str) -> String {
    let unit = |unit: u16| match u8::try_from(unit) {
        Ok(byte @ ..0x7f) => char::from(byte).to_string(),
        _ => format!("\\u{unit:04x}"),
    };
    Value::from(text).to_string().encode_utf16().map(unit).collect()
}
