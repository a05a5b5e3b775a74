//! Times, values and names as pages spell them.

use calor_model::Value;
use jiff::Timestamp;

/// The most characters of one value or log. A log keeps its end.
const LONGEST_TEXT: usize = 200_000;

/// A name, and its value with secrets masked.
pub(super) struct Pair {
    pub name: String,
    pub text: String,
    pub note: String,
}

impl Pair {
    pub(super) fn new(name: &str, value: &Value) -> Self {
        Self {
            name: name.to_owned(),
            text: clip(&masked(value), LONGEST_TEXT),
            note: String::new(),
        }
    }

    pub(super) fn all(map: &Value) -> Vec<Self> {
        // The keys of a map that is secret as a whole are secret too.
        if map.is_secret() {
            return vec![Self::new("all", map)];
        }
        let set = map.entries().iter().filter(|(_, value)| !value.is_null());
        set.map(|(name, value)| Self::new(name, value)).collect()
    }

    pub(super) fn log(name: &str, value: &Value) -> Self {
        let whole = masked(value);
        let whole = anstream::adapter::strip_str(&whole).to_string();
        let cut = whole.char_indices().nth_back(LONGEST_TEXT).map_or(0, |(cut, _)| cut);
        let note = match cut {
            _ if value.is_secret() => "masked whole, as it repeats a secret",
            0 => "",
            _ => "only its end",
        };
        Self { name: name.to_owned(), text: whole[cut..].to_owned(), note: note.to_owned() }
    }
}

fn masked(value: &Value) -> String {
    calor_report::spell(&calor_report::shown(value, false))
}

pub(super) fn clip(text: &str, most: usize) -> String {
    match text.chars().nth(most) {
        Some(_) => text.chars().take(most - 1).chain(['…']).collect(),
        None => text.to_owned(),
    }
}

/// Names that are alike differ at their ends, so most of what is kept comes from there.
pub(super) fn shorten(name: &str, most: usize) -> String {
    match name.chars().count().checked_sub(most + 1) {
        Some(over) => {
            let (start, end) =
                (name.chars().take(most / 6), name.chars().skip(most / 6 + over + 2));
            start.chain(['…']).chain(end).collect()
        }
        None => name.to_owned(),
    }
}

pub(super) fn moment(time: Timestamp) -> String {
    time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string()
}

pub(super) fn ago(time: Timestamp) -> String {
    let (number, unit) = match Timestamp::now().duration_since(time).as_mins() {
        ..1 => return "just now".to_owned(),
        minutes @ ..60 => (minutes, "minute"),
        minutes @ ..2880 => (minutes / 60, "hour"),
        minutes => (minutes / 1440, "day"),
    };
    format!("{} ago", calor_report::count(number as usize, unit))
}

/// The stretches of a message, and whether each was in backticks.
pub(crate) fn quoted(message: &str) -> Vec<(bool, &str)> {
    match message.matches('`').count() % 2 {
        0 => [false, true].into_iter().cycle().zip(message.split('`')).collect(),
        _ => vec![(false, message)],
    }
}
