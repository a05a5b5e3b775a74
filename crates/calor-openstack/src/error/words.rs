//! Finds the message in each service's error body, or in a proxy's page.

use serde_json::Value;

const LONGEST_MESSAGE: usize = 2000;

/// The message, on one line, and the service's name for the error.
pub(super) fn extract(body: &[u8]) -> (String, Option<String>) {
    let json = serde_json::from_slice::<Value>(body).ok();
    let (message, error_type) = match json.as_ref().and_then(from_json) {
        Some((message, error_type)) => (message.into(), error_type.map(str::to_owned)),
        None => (String::from_utf8_lossy(body), None),
    };
    // Glance puts markup inside JSON. Elsewhere an angle bracket is part of the message.
    let is_markup = message.trim_start().starts_with('<') || message.contains("<br />");
    let message = if is_markup { without_markup(&message).into() } else { message };
    let words =
        message.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty());
    let mut message = words.collect::<Vec<_>>().join(" ");
    // Half a secret would not be known for one, so the cut comes between words if it can.
    if let Some((limit, _)) = message.char_indices().nth(LONGEST_MESSAGE) {
        message.truncate(message[..limit].rfind(' ').unwrap_or(limit));
    }
    (message, error_type)
}

fn from_json(body: &Value) -> Option<(&str, Option<&str>)> {
    // Keystone and Heat use `error`, and Aodh `error_message`. Neutron, Nova and Cinder wrap the
    // details in a single key, which for the last two is the name of the error. Radosgw gives only
    // a `Code`.
    let only = body.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
    let wrapped = only.map(|(key, inner)| (inner, Some(key.as_str())));
    let places = [(&body["error"], None), (body, None), (&body["errors"][0], None)];
    places.into_iter().chain(wrapped).find_map(|(place, wrapper)| {
        let fields = ["message", "faultstring", "description", "detail", "title", "Code"];
        let message =
            place.as_str().or_else(|| fields.iter().find_map(|key| place[key].as_str()))?;
        Some((message, place["type"].as_str().or(wrapper)))
    })
}

fn without_markup(page: &str) -> String {
    let mut text = String::new();
    let mut hidden = false;
    let mut pieces = page.split('<');
    text.extend(pieces.next());
    for piece in pieces {
        let (tag, after) = piece.split_once('>').unwrap_or(("", piece));
        match tag.split_whitespace().next().unwrap_or_default().to_lowercase().as_str() {
            "title" | "style" | "script" => hidden = true,
            "/title" | "/style" | "/script" => hidden = false,
            _ => {}
        }
        if !hidden {
            text.extend([" ", after]);
        }
    }
    [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&quot;", "\""),
        ("&#x27;", "'"),
        ("&#39;", "'"),
        ("&amp;", "&"),
    ]
    .iter()
    .fold(text, |text, (entity, character)| text.replace(entity, character))
}
