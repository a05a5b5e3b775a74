use num_bigint::BigInt;
use num_traits::FromPrimitive;

use crate::{Data, Value};

/// The longest integer that Python reads from text. Reading one takes quadratic time.
pub const MOST_DIGITS: usize = 4_300;

/// `int(text)`.
pub fn int(text: &str) -> Option<Value> {
    let text = without_separators(text)?;
    let digits = text.strip_prefix(['+', '-']).unwrap_or(&text);
    if digits.len() > MOST_DIGITS || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
        return None;
    }
    text.parse::<BigInt>().ok().map(Value::from)
}

/// `float(text)`.
pub fn float(text: &str) -> Option<f64> {
    without_separators(text)?.parse().ok()
}

/// `int(value)`, which cuts a float's fraction off.
pub fn to_int(value: &Value) -> Option<Value> {
    match value.data() {
        Data::Bool(flag) => Some(i64::from(*flag).into()),
        Data::Int(_) | Data::BigInt(_) => Some(value.clone()),
        Data::Float(number) => BigInt::from_f64(number.trunc()).map(Value::from),
        Data::String(text) => int(text),
        _ => None,
    }
}

/// A number or a boolean as it is; text as an integer, or else as a float.
pub fn number(value: &Value) -> Option<Value> {
    match value.data() {
        Data::Bool(_) | Data::Int(_) | Data::BigInt(_) | Data::Float(_) => Some(value.clone()),
        Data::String(text) => int(text).or_else(|| float(text).map(Value::from)),
        _ => None,
    }
}

/// A boolean in any of the spellings that OpenStack's services accept.
pub fn boolean(value: &Value) -> Option<bool> {
    match super::str(value).trim().to_lowercase().as_str() {
        "1" | "t" | "true" | "on" | "y" | "yes" => Some(true),
        "0" | "f" | "false" | "off" | "n" | "no" => Some(false),
        _ => None,
    }
}

/// Trims the text and drops its underscores, each of which must stand between two digits.
fn without_separators(text: &str) -> Option<String> {
    let text = text.trim();
    let digit = |letter: char| letter.is_ascii_digit();
    text.match_indices('_')
        .all(|(at, _)| text[..at].ends_with(digit) && text[at + 1..].starts_with(digit))
        .then(|| text.replace('_', ""))
}
