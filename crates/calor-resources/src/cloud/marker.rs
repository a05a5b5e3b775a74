//! How a marker is written into a description, tags, metadata or a header, and taken out again.

use calor_core::Marker;
use serde_json::Value as Json;

use super::{Items, Text};

/// The metadata key of the stack's tag, by which its resources are listed together.
pub(crate) const STACK_KEY: &str = "calor_stack";
/// The metadata key of the whole marker.
pub(crate) const MARKER_KEY: &str = "calor_marker";
/// Swift's header for the whole marker.
pub(crate) const MARKER_HEADER: &str = "x-container-meta-calor-marker";
/// The comment of a public key that calor has generated.
pub(crate) const KEY_COMMENT: &str = "Generated-by-calor";
/// The characters that a marker adds to a description.
pub(crate) const SUFFIX_LENGTH: usize = 34;

/// The user's words, cut short if need be, and then the marker in brackets.
pub(crate) fn describe(words: &str, marker: &Marker, limit: usize) -> String {
    let words: String = words.chars().take(limit.saturating_sub(SUFFIX_LENGTH)).collect();
    if words.is_empty() { format!("[{marker}]") } else { format!("{words} [{marker}]") }
}

/// The user's words in a description, and its marker if it has one.
pub(crate) fn split(description: &str) -> (&str, Option<&str>) {
    match description.strip_suffix(']').and_then(|rest| rest.rsplit_once('[')) {
        Some((words, marker)) if is_marker(marker) => {
            (words.strip_suffix(' ').unwrap_or(words), Some(marker))
        }
        _ => (description, None),
    }
}

/// An item as its owner wrote it, without the marker of this or any other stack.
pub(crate) fn hidden(item: &Json) -> Json {
    let mut item = item.clone();
    for field in ["description", "name"] {
        if let Some(Json::String(text)) = item.get_mut(field) {
            text.truncate(split(text).0.len());
        }
    }
    if let Some(mode) = item.get_mut("mode").filter(|mode| is_marker(mode.str())) {
        mode.take();
    }
    if let Json::Object(headers) = &mut item {
        headers.shift_remove(MARKER_HEADER);
    }
    if let Some(Json::Array(tags)) = item.get_mut("tags") {
        tags.retain(|tag| !tag.as_str().is_some_and(is_marker));
    }
    for field in ["metadata", "labels", "labels_added"] {
        if let Some(Json::Object(metadata)) = item.get_mut(field) {
            metadata.retain(|key, _| key != STACK_KEY && key != MARKER_KEY);
        }
    }
    if let Some(Json::Array(rules)) = item.get_mut("security_group_rules") {
        rules.iter_mut().for_each(|rule| *rule = hidden(rule));
    }
    item
}

/// The whole marker in an item's description or tags.
pub(crate) fn of(item: &Json) -> Option<&str> {
    let tags = item["tags"].items().iter().map(Text::str).filter(|tag| is_marker(tag));
    split(item["description"].str()).1.or(tags.max_by_key(|tag| tag.len()))
}

/// The same, wherever an item may carry it.
pub(crate) fn anywhere_in(item: &Json) -> Option<&str> {
    let keyed = [&item["metadata"][MARKER_KEY], &item["labels"][MARKER_KEY], &item[MARKER_HEADER]];
    keyed.into_iter().map(Text::str).find(|text| is_marker(text)).or(of(item))
}

/// How the item's marker ends, if that is one of the stack with this tag.
pub(crate) fn short_id(item: &Json, stack_tag: &str) -> Option<String> {
    Some(anywhere_in(item)?.strip_prefix(stack_tag)?.strip_prefix('-')?.to_owned())
}

/// A whole marker, or a stack's tag.
fn is_marker(text: &str) -> bool {
    text.strip_prefix("calor-").is_some_and(|parts| parts.splitn(2, '-').all(Marker::is_short_id))
}
