//! What a scalar's text means in YAML 1.1. Dates stay text, as in Heat.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use calor_model::{Data, Diagnostic, Span, Value, python};
use num_bigint::BigInt;

/// The value of a scalar with no quotes and no tag, unless it is text.
pub(super) fn plain(text: &str) -> Option<Result<Value, String>> {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Some(Ok(Value::NULL)),
        "yes" | "Yes" | "YES" | "true" | "True" | "TRUE" | "on" | "On" | "ON" => {
            Some(Ok(true.into()))
        }
        "no" | "No" | "NO" | "false" | "False" | "FALSE" | "off" | "Off" | "OFF" => {
            Some(Ok(false.into()))
        }
        _ if !matches!(text.as_bytes(), [b'0'..=b'9' | b'+' | b'-' | b'.', ..]) => None,
        // Most numbers are short decimals, which need no big integer.
        _ if matches!(text.as_bytes(), [b'0'] | [b'1'..=b'9', ..])
            && let Ok(number) = text.parse::<i64>() =>
        {
            Some(Ok(number.into()))
        }
        _ if looks_like_integer(text) => Some(tagged("int", text)),
        _ if looks_like_float(text) => Some(tagged("float", text)),
        _ => None,
    }
}

/// The value of a scalar under the standard tag `!!name`.
pub(super) fn tagged(name: &str, text: &str) -> Result<Value, String> {
    let (value, kind) = match name {
        "str" | "timestamp" => return Ok(text.into()),
        "null" => return Ok(Value::NULL),
        "bool" => {
            let value = plain(&text.to_lowercase()).and_then(Result::ok);
            (value.filter(|value| value.as_bool().is_some()), "a boolean")
        }
        "int" => (integer(text).map(Value::from), "an integer"),
        "float" => (float(text).map(Value::from), "a number"),
        "binary" => {
            let bytes = BASE64_STANDARD.decode(text.split_whitespace().collect::<String>()).ok();
            (
                bytes.and_then(|bytes| String::from_utf8(bytes).ok()).map(Value::from),
                "text in base64",
            )
        }
        _ => return Err(format!("the tag `!!{name}` does not apply to a single value")),
    };
    value.ok_or_else(|| format!("YAML takes this for {kind}, but cannot read it as one"))
}

/// A warning if the plain scalar `text` became a number that nobody would have meant.
pub(super) fn misreading(text: &str, value: &Value, span: &Span) -> Option<Diagnostic> {
    let has_leading_zero = text.starts_with('0') && is_all(text, "0123456789");
    let message = match value.data() {
        Data::Int(_) | Data::BigInt(_) | Data::Float(_) if text.contains(':') => {
            "YAML reads digits with colons as one number in base 60"
        }
        Data::Int(8..) | Data::BigInt(_) if has_leading_zero => {
            "YAML reads digits that start with 0 as an octal number"
        }
        _ => return None,
    };
    let warning = Diagnostic::warning(span, message).with_note(format!("`{text}` becomes {value}"));
    Some(warning.with_hint("put it in quotes to keep it as it is written".to_owned()))
}

const DECIMAL: &str = "0123456789_";

fn looks_like_integer(text: &str) -> bool {
    let (_, digits) = split_sign(text);
    if let Some(bits) = digits.strip_prefix("0b") {
        is_all(bits, "01_")
    } else if let Some(hex) = digits.strip_prefix("0x") {
        is_all(hex, "0123456789abcdefABCDEF_")
    } else if digits.starts_with('0') {
        is_all(digits, "01234567_")
    } else {
        is_whole_part(digits)
    }
}

fn looks_like_float(text: &str) -> bool {
    let (_, digits) = split_sign(text);
    let Some((whole, rest)) = digits.split_once('.') else { return false };
    if matches!(digits, ".inf" | ".Inf" | ".INF") || matches!(text, ".nan" | ".NaN" | ".NAN") {
        return true;
    }
    let exponent = rest.trim_start_matches(|letter| DECIMAL.contains(letter));
    let power = exponent.strip_prefix(['e', 'E']).and_then(|rest| rest.strip_prefix(['+', '-']));
    let has_power = power.is_some_and(|power| is_all(power, "0123456789")) && !whole.contains(':');
    let starts_well = is_whole_part(whole) || text.strip_prefix('.').is_some_and(starts_with_digit);
    starts_well && (exponent.is_empty() || has_power)
}

/// Decimal digits, then any number of base 60 places such as `:59`.
fn is_whole_part(text: &str) -> bool {
    let mut places = text.split(':');
    places.next().is_some_and(|first| starts_with_digit(first) && is_all(first, DECIMAL))
        && places
            .all(|place| matches!(place.as_bytes(), [b'0'..=b'9'] | [b'0'..=b'5', b'0'..=b'9']))
}

fn integer(text: &str) -> Option<BigInt> {
    let text = text.replace('_', "");
    let (is_negative, digits) = split_sign(text.trim());
    let read = |digits: &str, radix| BigInt::parse_bytes(digits.as_bytes(), radix);
    let number = if digits.len() > python::MOST_DIGITS {
        return None;
    } else if let Some(bits) = digits.strip_prefix("0b") {
        read(bits, 2)?
    } else if let Some(hex) = digits.strip_prefix("0x") {
        read(hex, 16)?
    } else if digits.starts_with('0') {
        read(digits, 8)?
    } else {
        digits.split(':').try_fold(BigInt::ZERO, |sum, place| Some(sum * 60 + read(place, 10)?))?
    };
    Some(if is_negative { -number } else { number })
}

fn float(text: &str) -> Option<f64> {
    let text = text.replace('_', "").to_lowercase();
    let (is_negative, digits) = split_sign(&text);
    let number = match digits {
        ".inf" => f64::INFINITY,
        ".nan" => f64::NAN,
        _ => digits.rsplit(':').zip(0..).try_fold(0.0, |sum, (place, power)| {
            Some(sum + python::float(place)? * 60_f64.powi(power))
        })?,
    };
    Some(if is_negative { -number } else { number })
}

fn split_sign(text: &str) -> (bool, &str) {
    (text.starts_with('-'), text.strip_prefix(['+', '-']).unwrap_or(text))
}

fn starts_with_digit(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_digit())
}

fn is_all(text: &str, allowed: &str) -> bool {
    !text.is_empty() && text.chars().all(|letter| allowed.contains(letter))
}
