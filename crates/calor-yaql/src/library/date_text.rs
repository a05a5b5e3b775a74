//! Datetimes to and from text.

use std::sync::LazyLock;

use fancy_regex::Regex;
use jiff::fmt::strtime;

use crate::error::{EvalError, Result};
use crate::runtime::Machine;
use crate::runtime::time::{DateTime, MINUTE, SECOND, Timespan};

const MAX_DATE_BYTES: usize = 100;

/// Python's `strftime` on Linux in the C locale. A directive that is not known is copied.
pub(super) fn format(machine: &Machine, time: DateTime, mut rest: &str) -> Result<String> {
    let mut out = String::new();
    while let Some(start) = rest.find('%') {
        machine.spend(4)?;
        machine.append(&mut out, &rest[..start])?;
        let flags = usize::from(rest[start + 1..].starts_with(['-', '_', '0', '^']));
        let letter = rest[start + 1 + flags..].chars().next().map_or(0, char::len_utf8);
        let directive;
        (directive, rest) = rest[start..].split_at(1 + flags + letter);
        let text = match directive {
            "%f" => format!("{:06}", time.fields()[6]),
            "%z" => time.zone(""),
            "%Z" => if time.offset() == Timespan::default() { "UTC" } else { "" }.to_owned(),
            "%Y" => time.wall().year().to_string(),
            "%s" => time.instant().div_euclid(SECOND).to_string(),
            "%N" | "%q" => directive.to_owned(),
            _ => strtime::format(in_c_locale(directive), time.wall())
                .unwrap_or_else(|_| directive.to_owned()),
        };
        machine.append(&mut out, &text)?;
    }
    machine.append(&mut out, rest).map(|()| out)
}

fn in_c_locale(format: &str) -> String {
    let spell_out = |part: &str| {
        let directives = [
            ("%c", "%a %b %e %H:%M:%S %Y"),
            ("%x", "%m/%d/%y"),
            ("%X", "%T"),
            ("%r", "%I:%M:%S %p"),
        ];
        directives
            .into_iter()
            .fold(part.to_owned(), |text, (short, long)| text.replace(short, long))
    };
    format.split("%%").map(spell_out).collect::<Vec<_>>().join("%%")
}

/// Python's `strptime`: what the format leaves out comes from 1900-01-01 at midnight in UTC.
pub(super) fn parse_as(text: &str, format: &str) -> Result<DateTime> {
    let format = in_c_locale(format);
    // Python takes an offset in any of these spellings, and only these names of zones.
    let spellings = [("%z", "%z"), ("%z", "%:z"), ("%z", "Z"), ("%Z", "UTC"), ("%Z", "GMT")];
    let parsed = spellings
        .into_iter()
        .find_map(|(from, to)| strtime::parse(format.replace(from, to), text).ok());
    let mut parsed = parsed.ok_or_else(|| {
        EvalError::value("the string does not have the given date format").with_detail(text)
    })?;
    let year = parsed.year().unwrap_or(1900);
    let date = parsed.set_year(Some(year)).and_then(|()| parsed.to_date()).ok();
    let month = date.map(|date| date.month()).or(parsed.month()).unwrap_or(1);
    let day = date.map(|date| date.day()).or(parsed.day()).unwrap_or(1);
    let [hour, minute, second] =
        [parsed.hour(), parsed.minute(), parsed.second()].map(|field| field.unwrap_or(0).into());
    let is_morning = format.contains("%I") && parsed.meridiem().is_none();
    let hour = if is_morning { hour % 12 } else { hour };
    let microsecond = i64::from(parsed.subsec_nanosecond().unwrap_or(0) / 1000);
    let offset =
        Timespan::new(parsed.offset().map_or(0, |offset| i128::from(offset.seconds()) * SECOND))?;
    DateTime::from_fields(
        [year.into(), month.into(), day.into(), hour, minute, second, microsecond],
        offset,
    )
}

/// Splits off the time of day and the zone. `date` prints the year after them.
static LAYOUT: LazyLock<Option<Regex>> = LazyLock::new(|| {
    let time = r"(?:[t ,]|at)+(?<hour>[0-9][0-9]?)(?::?(?<minute>[0-9]{2})(?::?(?<second>[0-9]{2})(?:[.,](?<fraction>[0-9]+))?)?)?";
    let zone = r"(?:z|utc|gmt|(?<sign>[+-])(?<hours>[0-9][0-9]?)(?::?(?<minutes>[0-9]{2}))?)";
    let weekday = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? *)?";
    Regex::new(&format!(
        "^{weekday}(?<date>.*?)(?:{time} *(?<half>am|pm)? *{zone}?(?<year> [0-9]{{4}})?)?$"
    ))
    .ok()
});

/// Reads a full date in ISO 8601 or one of the common English layouts, with or without a time.
pub(super) fn parse(machine: &Machine, text: &str) -> Result<DateTime> {
    machine.spend(1000)?;
    let mut tidy = text.trim().to_ascii_lowercase();
    if matches!(tidy.len(), 12 | 14) && tidy.bytes().all(|byte| byte.is_ascii_digit()) {
        tidy.insert(8, 't');
    }
    let whole_date = || Some(([date(&tidy)?.as_slice(), &[0; 4]].concat().try_into().ok()?, 0));
    let found = if tidy.len() <= MAX_DATE_BYTES {
        whole_date().or_else(|| date_and_time(&tidy))
    } else {
        None
    };
    let (fields, offset) = found.ok_or_else(|| {
        EvalError::value(
            "the string is not a date in a known layout; give its format as a second argument",
        )
        .with_detail(text)
    })?;
    DateTime::from_fields(fields, Timespan::new(i128::from(offset) * MINUTE)?)
}

/// The fields, and the offset in minutes.
fn date_and_time(text: &str) -> Option<([i64; 7], i64)> {
    let layout = LAYOUT.as_ref()?;
    // The day in `Feb 3 04:05` looks like an hour, so try each place where the time might start.
    text.match_indices([' ', 't']).map(|(start, _)| start).chain([text.len()]).find_map(|start| {
        let (head, tail) = text.split_at(start);
        let (head, time) = (layout.captures(head).ok()??, layout.captures(tail).ok()??);
        let part = |name| time.name(name).map_or("", |part| part.as_str());
        let number = |name| part(name).parse::<i64>().unwrap_or(0);
        let day = &text[head.name("date")?.start()..start];
        let [year, month, day] =
            date(&format!("{day}{}", part("year"))).filter(|_| part("date").is_empty())?;
        let hour = match (part("half"), number("hour")) {
            ("", hour) => hour,
            (half, hour @ ..=12) => hour % 12 + if half == "pm" { 12 } else { 0 },
            _ => return None,
        };
        let microsecond = format!("{:0<6.6}", part("fraction")).parse().ok()?;
        let offset =
            (number("hours") * 60 + number("minutes")) * if part("sign") == "-" { -1 } else { 1 };
        Some(([year, month, day, hour, number("minute"), number("second"), microsecond], offset))
    })
}

/// Year, month and day. Where the order is in doubt, the month comes before the day.
fn date(text: &str) -> Option<[i64; 3]> {
    const MONTHS: &str =
        "january february march april may june july august september october november december";
    let mut words: Vec<_> =
        text.split(['-', '/', '.', ',', ' ']).filter(|word| !matches!(*word, "" | "of")).collect();
    if let [compact] = words[..] {
        words = vec![
            compact.get(..4)?,
            compact.get(4..6)?,
            compact.get(6..).filter(|day| day.len() == 2)?,
        ];
    }
    let (mut named_month, mut numbers) = (None, Vec::new());
    for word in words {
        let digits = ["st", "nd", "rd", "th"]
            .iter()
            .find_map(|suffix| word.strip_suffix(suffix))
            .unwrap_or(word);
        match MONTHS
            .split(' ')
            .zip(1..)
            .find(|(month, _)| word.len() >= 3 && month.starts_with(word))
        {
            Some((_, month)) if named_month.is_none() => named_month = Some(month),
            _ => numbers.push(i64::from(digits.parse::<u16>().ok()?)),
        }
    }
    let [year, month, day] = match (named_month, numbers.as_slice()) {
        (Some(month), &[year @ (32..), day] | &[day, year]) => [year, month, day],
        (
            None,
            &[year @ (32..), month, day] | &[day @ (13..), month, year] | &[month, day, year],
        ) => [year, month, day],
        _ => return None,
    };
    let century = match year {
        100.. => 0,
        69.. => 1900,
        _ => 2000,
    };
    Some([century + year, month, day])
}
