use std::sync::Arc;

use calor_model::{Diagnostic, Name, Span, Value};
use indexmap::IndexMap;

/// Comparing a key with this many costs less than hashing it.
const MOST_SCANNED: usize = 8;

/// A value and where each part of it was written. Cloning shares it.
#[derive(Clone, Default)]
pub struct Node {
    span: Span,
    value: Value,
    /// In step with the items or entries of `value`.
    parts: Parts,
}

#[derive(Clone)]
pub struct Entry {
    pub key: Name,
    pub key_span: Span,
    pub value: Node,
}

#[derive(Clone, Default)]
enum Parts {
    #[default]
    None,
    Items(Arc<[Node]>),
    Entries(Arc<[Entry]>),
}

impl Node {
    pub fn scalar(span: Span, value: impl Into<Value>) -> Self {
        Self { span, value: value.into(), parts: Parts::None }
    }

    pub fn list(span: Span, items: Vec<Node>) -> Self {
        let value = Value::list(items.iter().map(|item| item.value.clone()));
        Self { span, value, parts: Parts::Items(items.into()) }
    }

    /// Of equal keys, the first gives the place and the last the value.
    pub fn map(span: Span, entries: impl IntoIterator<Item = Entry>) -> Self {
        Self::map_noting(span, entries.into_iter().collect(), |_| {})
    }

    /// As [`Node::map`]. If a key is repeated, `on_repeat` sees all the entries.
    pub(crate) fn map_noting(
        span: Span,
        mut entries: Arc<[Entry]>,
        on_repeat: impl FnOnce(&[Entry]),
    ) -> Self {
        let value = Value::map(entries.iter().map(|it| (it.key.clone(), it.value.value.clone())));
        if value.entries().len() < entries.len() {
            on_repeat(&entries);
            let unique: IndexMap<_, _> = entries.iter().map(|it| (&it.key, it)).collect();
            entries = unique.into_values().cloned().collect();
        }
        Self { span, value, parts: Parts::Entries(entries) }
    }

    pub fn span(&self) -> &Span {
        &self.span
    }

    pub fn value(&self) -> &Value {
        &self.value
    }

    pub fn as_str(&self) -> Option<&str> {
        self.value.as_str()
    }

    pub fn as_list(&self) -> Option<&[Node]> {
        if let Parts::Items(items) = &self.parts { Some(items) } else { None }
    }

    pub fn as_map(&self) -> Option<&[Entry]> {
        if let Parts::Entries(entries) = &self.parts { Some(entries) } else { None }
    }

    /// A list's items; none for any other node.
    pub fn items(&self) -> &[Node] {
        self.as_list().unwrap_or_default()
    }

    /// A list's items, or else the node itself.
    pub fn one_or_more(&self) -> &[Node] {
        self.as_list().unwrap_or(std::slice::from_ref(self))
    }

    /// A map's entries; none for any other node.
    pub fn entries(&self) -> &[Entry] {
        self.as_map().unwrap_or_default()
    }

    pub fn entry(&self, key: &str) -> Option<&Entry> {
        match self.entries() {
            few if few.len() <= MOST_SCANNED => few.iter().find(|entry| &*entry.key == key),
            many => many.get(self.value.as_map()?.get_index_of(key)?),
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|entry| &entry.value)
    }
}

/// A warning for each entry that repeats an earlier one's key. Nothing will ever read the earlier
/// value and find it to be a secret, so its lines are hidden here.
pub(crate) fn repeated_keys(entries: &[Entry]) -> impl Iterator<Item = Diagnostic> {
    let mut seen = std::collections::HashMap::new();
    entries.iter().filter_map(move |entry| {
        let lost = seen.insert(&entry.key, entry)?;
        hide_scalars(&lost.value);
        let earlier = lost.key_span.line()?;
        let message =
            format!("`{}` is given twice, so the one on line {earlier} is lost", entry.key);
        Some(
            Diagnostic::warning(&entry.key_span, message)
                .with_hint("remove or rename one of them, or merge the two".to_owned()),
        )
    })
}

/// The span of a map or a list may reach into the line after it.
fn hide_scalars(node: &Node) {
    match &node.parts {
        Parts::None => node.span.hide(),
        Parts::Items(items) => items.iter().for_each(hide_scalars),
        Parts::Entries(entries) => entries.iter().for_each(|entry| hide_scalars(&entry.value)),
    }
}
