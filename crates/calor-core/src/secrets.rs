//! Finds secrets in text that has lost its marks, such as a cloud's echo of a request.

use std::sync::Arc;

use calor_model::{MASK, Value};

/// Anything shorter turns up in unrelated text, and masking it there would give it away.
const SHORTEST_SECRET: usize = 4;
const SHORTEST_LINE: usize = 8;
/// Longer than any id or hash that a message needs.
const SHORTEST_ENCODED: usize = 72;

#[derive(Default)]
pub struct Secrets(Vec<Arc<str>>);

impl Secrets {
    pub fn of<'a>(values: impl IntoIterator<Item = &'a Value>) -> Self {
        let mut texts = Vec::new();
        values.into_iter().for_each(|value| value.collect_secrets(&mut texts));
        texts.retain(|text| !text.is_empty());
        texts.sort_by_key(|text| std::cmp::Reverse(text.len()));
        Self(texts)
    }

    /// Marks each string in `value` that repeats a secret.
    pub fn mark(&self, value: &Value) -> Value {
        let repeats = |text: &str, secret: &str| {
            text == secret || (secret.len() >= SHORTEST_SECRET && text.contains(secret))
        };
        match value.as_str() {
            _ if self.0.is_empty() || value.is_secret() => value.clone(),
            Some(text) if self.0.iter().any(|secret| repeats(text, secret)) => {
                value.clone().into_secret()
            }
            _ => value.map_children(|item| self.mark(item)),
        }
    }

    /// Masks each secret, each line of one (an echo escapes line ends), and whatever looks like base64.
    pub fn scrub(&self, text: &str) -> String {
        if self.0.is_empty() {
            return text.to_owned();
        }
        let whole =
            self.0.iter().map(|secret| &**secret).filter(|secret| secret.len() >= SHORTEST_SECRET);
        let lines = self
            .0
            .iter()
            .flat_map(|secret| secret.lines())
            .map(str::trim)
            .filter(|line| line.len() >= SHORTEST_LINE);
        let encoded = text
            .split(|letter: char| !(letter.is_ascii_alphanumeric() || "+/=".contains(letter)))
            .filter(|run| run.len() >= SHORTEST_ENCODED);
        whole.chain(lines).chain(encoded).fold(text.to_owned(), |text, secret| {
            if text.contains(secret) { text.replace(secret, MASK) } else { text }
        })
    }
}
