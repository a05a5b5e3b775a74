//! Finds the message in each service's error body, or in a proxy's page.

use serde_json::Value;

const LONGEST_MESSAGE: usize = 2000;

/// The message, on one line, and the service's name for the error.
pub(super) fn extract(body: &[u8]) -> (String, Option<String>) {
    let json = serde_json::from_slice::<Value>(body).ok();
    let (message, error_type) = match json.as_ref().and_then(from_json) {
        Some((message, error_type)) => (message.into(), error_type),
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

fn from_json(body: &Value) -> Option<(String, Option<String>)> {
    // Keystone and Heat use `error`, and Aodh and Blazar `error_message`. Neutron, Nova and Cinder
    // wrap the details in a single key, which for the last two is the name of the error. Radosgw
    // gives only a `Code`.
    let only = body.as_object().filter(|map| map.len() == 1).and_then(|map| map.iter().next());
    let wrapped = only.map(|(key, inner)| (inner, Some(key.as_str())));
    let places = [&body["error"], body, &body["errors"][0]].map(|place| (place, None));
    let mut places = places.into_iter().chain(wrapped).chain([(&body["error_message"], None)]);
    let found = places.find_map(|(place, wrapper)| {
        let fields = ["message", "faultstring", "description", "detail", "title", "Code"];
        let message = text(place).or_else(|| fields.iter().find_map(|key| text(&place[key])))?;
        Some((message.to_owned(), place["type"].as_str().or(wrapper)))
    });
    // Designate gives some errors only a type, and lists an invalid object's faults apart.
    let only_type = || text(&body["type"]).map(|name| (name.replace('_', " "), Some(name)));
    let (message, error_type) = found.or_else(only_type)?;
    // A service that passes on a body, its own or another's, may do so as text.
    let inner = serde_json::from_str(&message).ok().filter(Value::is_object);
    let message = inner.as_ref().and_then(from_json).map_or(message, |(inner, _)| inner);
    let faults = body["errors"]["errors"].as_array().into_iter().flatten();
    let faults = faults.filter_map(|fault| text(&fault["message"]));
    let faults: Vec<_> = faults.filter(|fault| !message.contains(fault)).collect();
    let message = match faults.is_empty() {
        true => message,
        false => format!("{}: {}", message.trim_end_matches('.'), faults.join("; ")),
    };
    Some((message, error_type.map(str::to_owned)))
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.trim().is_empty())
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
