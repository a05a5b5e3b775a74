//! YAML as people write templates: keys in their order, and calls and short lists on one line.

use calor_model::Value;

const WIDTH: usize = 100;

/// Adds a top-level map with a gap between its entries, unless it has none.
pub(super) fn section(
    text: &mut String,
    name: &str,
    entries: impl Iterator<Item = (String, Value)>,
) {
    for (place, (key, value)) in entries.enumerate() {
        let gap = if text.is_empty() { "" } else { "\n" };
        text.push_str(&if place == 0 { format!("{gap}{name}:\n  ") } else { "\n  ".to_owned() });
        entry(text, &key, &value, 2);
    }
}

/// The line is indented already.
fn entry(text: &mut String, key: &str, value: &Value, indent: usize) {
    let key = scalar(key);
    match line(value).filter(|line| indent + key.len() + line.len() < WIDTH || is_leaf(value)) {
        Some(line) => text.push_str(&format!("{key}: {line}\n")),
        None => {
            text.push_str(&format!("{key}:\n{}", " ".repeat(indent + 2)));
            block(text, value, indent + 2);
        }
    }
}

fn block(text: &mut String, value: &Value, indent: usize) {
    let margin = |place: usize| " ".repeat(if place == 0 { 0 } else { indent });
    for (place, (key, value)) in value.entries().iter().enumerate() {
        text.push_str(&margin(place));
        entry(text, key, value, indent);
    }
    for (place, item) in value.items().iter().enumerate() {
        text.push_str(&format!("{}- ", margin(place)));
        match line(item) {
            Some(line) => text.push_str(&format!("{line}\n")),
            None => block(text, item, indent + 2),
        }
    }
}

/// The value on one line, if it reads well so.
fn line(value: &Value) -> Option<String> {
    let mut entries = value.entries().iter();
    match (value.as_list(), entries.next(), entries.next()) {
        (Some(items), ..) if items.iter().all(is_leaf) => {
            Some(format!("[{}]", items.iter().filter_map(line).collect::<Vec<_>>().join(", ")))
        }
        (_, Some((key, argument)), None) if key.starts_with("get_") => {
            Some(format!("{{{}: {}}}", scalar(key), line(argument)?))
        }
        _ if !is_leaf(value) => None,
        _ => Some(value.as_str().map_or_else(|| value.to_json().to_string(), scalar)),
    }
}

fn is_leaf(value: &Value) -> bool {
    value.children().next().is_none()
}

/// Text goes without quotes only if YAML 1.1 cannot take it for anything else.
pub(super) fn scalar(text: &str) -> String {
    const WORDS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];
    let is_plain = |letter: char| letter.is_ascii_alphanumeric() || "_-./ @".contains(letter);
    let is_word = text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '/')
        && !WORDS.contains(&&*text.to_lowercase());
    let is_address =
        text.split('/').next().is_some_and(|it| it.parse::<std::net::Ipv4Addr>().is_ok());
    let is_id = text.len() == 36 && calor_engine::Place::is_unique(text);
    let has_plain_letters = text.replace("::", "").chars().all(is_plain)
        && !text.ends_with([' ', ':'])
        && !text.contains(": ");
    if (is_word || is_address || is_id) && has_plain_letters {
        return text.to_owned();
    }
    let escape = |letter: char| match letter {
        '"' | '\\' => format!("\\{letter}"),
        '\n' => "\\n".to_owned(),
        _ if letter.is_control() || "\u{2028}\u{2029}\u{feff}\u{fffe}\u{ffff}".contains(letter) => {
            format!("\\u{:04x}", u32::from(letter))
        }
        _ => letter.to_string(),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_text_is_read_back_as_it_was() {
        let texts = [
            "",
            "no",
            "On",
            "1",
            "0x10",
            "1.5",
            "1:30",
            "2020-01-01",
            "~",
            "a: b",
            "a #b",
            "- a",
            "a,b",
            "{a}",
            "*a",
            " a",
            "a ",
            "a::",
            "a:: b",
            "\"\\\n\t\u{85}\u{2028}",
            "é",
            "10.0.0.1/24",
            "::/0",
            "OS::Nova::Server",
        ];
        let value = Value::map(texts.map(|text| (text, Value::list([text]))));
        let mut written = String::new();
        section(&mut written, "all", [("texts".to_owned(), value.clone())].into_iter());
        let file = calor_source::File::new("all.yaml", written.as_str());
        assert_eq!(file.document().unwrap().root.value()["all"]["texts"], value, "{written}");
    }
}
