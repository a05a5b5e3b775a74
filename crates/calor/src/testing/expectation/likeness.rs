//! Compares a value with what a test has written of it.

use calor_model::{Diagnostic, Value, did_you_mean};
use calor_source::Node;

/// A map need only have the keys that are written, unless none is. All else must be equal.
pub(super) fn compare(path: &str, wanted: &Node, found: &Value) -> Vec<Diagnostic> {
    let (entries, items) = (wanted.entries(), wanted.items());
    if !entries.is_empty() && found.as_map().is_some() {
        let inner = entries.iter().flat_map(|entry| match found.get(&entry.key) {
            Some(inner) => compare(&format!("{path}.{}", entry.key), &entry.value, inner),
            None => {
                let names = found.entries().keys().filter(|_| !found.is_secret());
                let error =
                    Diagnostic::error(&entry.key_span, format!("`{path}` has no `{}`", entry.key));
                vec![error.with_hint(did_you_mean(&entry.key, names))]
            }
        });
        return inner.collect();
    }
    if !items.is_empty() && items.len() == found.items().len() {
        let pairs = items.iter().zip(found.items()).enumerate();
        return pairs
            .flat_map(|(at, (it, found))| compare(&format!("{path}[{at}]"), it, found))
            .collect();
    }
    let is_same_number = found.as_i64().and(wanted.value().as_i64()).is_none()
        && found.as_f64().is_some_and(|number| wanted.value().as_f64() == Some(number));
    if wanted.value() == found || is_same_number {
        return Vec::new();
    }
    let message = match found.holds_secret() {
        true => format!("`{path}` is not as written, and holds a secret"),
        false => format!("`{path}` is {}, not {}", found.brief(), wanted.value().brief()),
    };
    vec![Diagnostic {
        hide_excerpt: found.holds_secret(),
        ..Diagnostic::error(wanted.span(), message)
    }]
}
