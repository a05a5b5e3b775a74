//! JSON as Python reads it: with `NaN`, `Infinity` and integers of any size.

use std::ops::Range;

use crate::{Name, Value, limits};

/// Why a text is not JSON, and at which byte. It never quotes the text.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{reason}")]
pub struct JsonError {
    pub offset: usize,
    pub reason: &'static str,
}

/// Makes a tree of one's own from JSON. Each range is the bytes that the part takes up.
pub trait JsonBuilder {
    type Node;

    /// A text with more values than this is refused.
    const MOST_NODES: usize;

    fn scalar(&mut self, value: Value, range: Range<usize>) -> Self::Node;

    fn list(&mut self, items: Vec<Self::Node>, range: Range<usize>) -> Self::Node;

    /// Gets each key as often as it was written, with the key's range.
    fn map(
        &mut self,
        entries: Vec<(Name, Range<usize>, Self::Node)>,
        range: Range<usize>,
    ) -> Self::Node;
}

/// `json.loads(text)`.
pub fn loads(text: &str) -> Result<Value, JsonError> {
    loads_with(text, &mut Values)
}

pub fn loads_with<B: JsonBuilder>(text: &str, builder: &mut B) -> Result<B::Node, JsonError> {
    let mut reader = Reader { text, at: 0, nodes: 0 };
    let node = reader.node(builder, 0)?;
    if reader.rest().is_empty() { Ok(node) } else { Err(reader.error("text follows the value")) }
}

struct Values;

impl JsonBuilder for Values {
    type Node = Value;

    const MOST_NODES: usize = limits::VALUE_BYTES / 16;

    fn scalar(&mut self, value: Value, _: Range<usize>) -> Value {
        value
    }

    fn list(&mut self, items: Vec<Value>, _: Range<usize>) -> Value {
        items.into()
    }

    fn map(&mut self, entries: Vec<(Name, Range<usize>, Value)>, _: Range<usize>) -> Value {
        Value::map(entries.into_iter().map(|(key, _, value)| (key, value)))
    }
}

struct Reader<'a> {
    text: &'a str,
    at: usize,
    nodes: usize,
}

impl<'a> Reader<'a> {
    fn node<B: JsonBuilder>(
        &mut self,
        builder: &mut B,
        depth: usize,
    ) -> Result<B::Node, JsonError> {
        if depth > limits::VALUE_DEPTH {
            return Err(self.error("lists and maps are nested too deeply"));
        }
        self.nodes += 1;
        if self.nodes > B::MOST_NODES {
            return Err(self.error("it holds more values than the limit allows"));
        }
        self.rest();
        let start = self.at;
        if self.take("[") {
            let mut items = Vec::new();
            while self.has_more("]", items.is_empty())? {
                items.push(self.node(builder, depth + 1)?);
            }
            Ok(builder.list(items, start..self.at))
        } else if self.take("{") {
            let mut entries = Vec::new();
            while self.has_more("}", entries.is_empty())? {
                let (key, range) = self.key()?;
                entries.push((key, range, self.node(builder, depth + 1)?));
            }
            Ok(builder.map(entries, start..self.at))
        } else {
            let value = self.scalar()?;
            Ok(builder.scalar(value, start..self.at))
        }
    }

    fn has_more(&mut self, closer: &str, is_first: bool) -> Result<bool, JsonError> {
        if self.take(closer) {
            Ok(false)
        } else if is_first || self.take(",") {
            Ok(true)
        } else {
            Err(self.error("a comma or a closing bracket is missing"))
        }
    }

    fn key(&mut self) -> Result<(Name, Range<usize>), JsonError> {
        if !self.rest().starts_with('"') {
            return Err(self.error("a key in double quotes is missing"));
        }
        let start = self.at;
        let key = (self.string()?.into(), start..self.at);
        if self.take(":") { Ok(key) } else { Err(self.error("a colon is missing")) }
    }

    fn scalar(&mut self) -> Result<Value, JsonError> {
        let rest = self.rest();
        if rest.starts_with('"') {
            return self.string().map(Value::from);
        }
        let is_part = |letter: char| letter.is_ascii_alphanumeric() || "+-.".contains(letter);
        let word = rest.split(|letter| !is_part(letter)).next().unwrap_or_default();
        let value = match word {
            "null" => Some(Value::NULL),
            "true" | "false" => Some((word == "true").into()),
            "NaN" | "Infinity" | "-Infinity" => super::float(word).map(Value::from),
            _ if serde_json::from_str::<serde::de::IgnoredAny>(word).is_err() => None,
            _ if word.contains(['.', 'e', 'E']) => super::float(word).map(Value::from),
            _ => super::int(word),
        };
        let value = value.ok_or_else(|| self.error("a value is missing or misspelt"))?;
        self.at += word.len();
        Ok(value)
    }

    fn string(&mut self) -> Result<String, JsonError> {
        let mut stream = serde_json::Deserializer::from_str(self.rest()).into_iter::<String>();
        let text = stream.next().and_then(Result::ok).ok_or_else(|| {
            self.error("a string is not closed, or holds a line break or a bad escape")
        })?;
        self.at += stream.byte_offset();
        Ok(text)
    }

    fn take(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    /// Skips white space and gives what follows.
    fn rest(&mut self) -> &'a str {
        let rest = self.text[self.at..].trim_start_matches([' ', '\t', '\n', '\r']);
        self.at = self.text.len() - rest.len();
        rest
    }

    fn error(&self, reason: &'static str) -> JsonError {
        JsonError { offset: self.at, reason }
    }
}
