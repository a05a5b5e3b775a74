//! Records as JSON in which every `$secret` is `$sealed`.
//!
//! The exchange is made on the text, so a record with no secret costs one search. A tag cannot
//! match inside a string, where its quotes would be escaped, nor a user's own key, which is stored
//! with a second `$`.

use std::borrow::Cow;

use calor_core::StoreError;
use calor_model::limits::VALUE_DEPTH;
use serde::Serialize;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{Keyring, Sealer, failed};

const SECRET: &str = r#""$secret":"#;
pub(crate) const SEALED: &str = r#""$sealed":"#;

/// The deepest value, and room for the record around it.
const DEPTH: usize = VALUE_DEPTH + 56;

/// `identity` names the record, as in "stack 1234". Its secrets open under no other.
pub fn encode(
    sealer: &Sealer,
    identity: &str,
    record: &impl Serialize,
) -> Result<String, StoreError> {
    let json = serde_json::to_string(record)
        .map_err(|error| failed(format!("encode the {identity}"), error))?;
    if !json.contains(SECRET) {
        return Ok(json);
    }
    let seal = |secret: &str| Ok(format!("{SEALED}\"{}\"", sealer.seal(identity, secret)?));
    exchange(identity, &json, SECRET, seal).map(Cow::into_owned)
}

/// A secret that the keyring cannot open stays sealed, and [`encode`] writes it back as it was.
pub fn decode<T: DeserializeOwned>(
    keyring: &Keyring,
    identity: &str,
    json: &str,
) -> Result<T, StoreError> {
    decode_keeping(keyring, identity, json, |_| true)
}

/// None if the row is damaged, as it also is when a secret does not open under its own key. The
/// parser's words are dropped, since they may quote a secret.
pub(crate) fn decode_row<T: DeserializeOwned>(
    keyring: &Keyring,
    identity: &str,
    json: &str,
) -> Option<T> {
    decode_keeping(keyring, identity, json, |error| matches!(error, StoreError::Key(_))).ok()
}

/// `stays_sealed` says which failures to open a secret are none of the record's.
fn decode_keeping<T: DeserializeOwned>(
    keyring: &Keyring,
    identity: &str,
    json: &str,
    stays_sealed: fn(&StoreError) -> bool,
) -> Result<T, StoreError> {
    let json = exchange(identity, json, SEALED, |sealed| {
        Ok(match keyring.open(identity, sealed.trim().trim_matches('"')) {
            Ok(secret) => format!("{SECRET}{secret}"),
            Err(error) if stays_sealed(&error) => format!("{SEALED}{sealed}"),
            Err(error) => return Err(error),
        })
    })?;
    if is_too_deep(&json) {
        return Err(failed(format!("read the {identity}"), "it is nested too deeply"));
    }
    let mut parser = serde_json::Deserializer::from_str(&json);
    parser.disable_recursion_limit();
    (T::deserialize(&mut parser).and_then(|record| parser.end().map(|()| record)))
        .map_err(|error| failed(format!("read the {identity}"), error))
}

/// The same JSON with every secret under the sealing key. None if it is so already.
pub(crate) fn reseal(
    sealer: &Sealer,
    keyring: &Keyring,
    identity: &str,
    json: &str,
) -> Result<Option<String>, StoreError> {
    let resealed = exchange(identity, json, SEALED, |sealed| {
        Ok(match sealer.reseal(keyring, identity, sealed.trim().trim_matches('"'))? {
            Some(anew) => format!("{SEALED}\"{anew}\""),
            None => format!("{SEALED}{sealed}"),
        })
    })?;
    Ok((resealed != json).then(|| resealed.into_owned()))
}

/// Replaces each `tag` and the value after it with what `change` makes of that value's text.
fn exchange<'a>(
    identity: &str,
    json: &'a str,
    tag: &str,
    change: impl Fn(&str) -> Result<String, StoreError>,
) -> Result<Cow<'a, str>, StoreError> {
    let (mut changed, mut rest) = (String::new(), json);
    while let Some((before, after)) = rest.split_once(tag) {
        changed += before;
        // The quote belongs to a longer key that merely ends like the tag.
        if before.ends_with('\\') {
            changed += tag;
            rest = after;
            continue;
        }
        let mut values = serde_json::Deserializer::from_str(after).into_iter::<IgnoredAny>();
        values.next().transpose().map_err(|error| failed(format!("read the {identity}"), error))?;
        let value;
        (value, rest) = after.split_at(values.byte_offset());
        changed += &change(value)?;
    }
    Ok(if changed.is_empty() { json.into() } else { (changed + rest).into() })
}

fn is_too_deep(json: &str) -> bool {
    let (mut depth, mut in_string) = (0_usize, false);
    let mut bytes = json.bytes();
    while let Some(byte) = bytes.next() {
        match (byte, in_string) {
            (b'"', _) => in_string = !in_string,
            (b'\\', true) => drop(bytes.next()),
            (b'[' | b'{', false) if depth == DEPTH => return true,
            (b'[' | b'{', false) => depth += 1,
            (b']' | b'}', false) => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    false
}
