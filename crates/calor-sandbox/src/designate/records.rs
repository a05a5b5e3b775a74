//! The forms of names and of each type's records.

use std::net::{Ipv4Addr, Ipv6Addr};

use serde_json::Value;

use crate::wire::{Outcome, Refusal, require};

const LONGEST_TEXT: usize = 255;

pub(super) fn check(kind: &str, records: &[Value]) -> Outcome<()> {
    require(kind != "CNAME" || records.len() < 2, || Refusal::bad("An alias has one record."))?;
    for record in records {
        require(record.as_str().is_some_and(|text| fits(kind, text)), || {
            Refusal::bad(format!("{record} is no {kind} record.")).class("invalid_object")
        })?;
    }
    Ok(())
}

pub(super) fn is_name_for(kind: &str, name: &str) -> bool {
    match kind {
        "SRV" => is_domain(name) && name.split('.').take(2).all(|label| label.starts_with('_')),
        "NS" => is_domain(name),
        _ => is_domain(name.strip_prefix("*.").unwrap_or(name)),
    }
}

pub(super) fn is_domain(name: &str) -> bool {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|it| it.is_ascii_alphanumeric() || matches!(it, b'_' | b'-'))
    };
    name.len() < 255 && name.strip_suffix('.').is_some_and(|name| name.split('.').all(is_label))
}

pub(super) fn is_email(text: &str) -> bool {
    text.split_once('@').is_some_and(|(user, host)| is_domain(&format!("{user}.{host}.")))
}

fn fits(kind: &str, text: &str) -> bool {
    let up_to = |most: u16, word: &str| word.parse::<u16>().is_ok_and(|number| number <= most);
    let are_numbers = |words: &[&str]| words.iter().all(|word| up_to(u16::MAX, word));
    match (kind, &text.split(' ').collect::<Vec<_>>()[..]) {
        ("A", _) => text.parse::<Ipv4Addr>().is_ok(),
        ("AAAA", _) => text.parse::<Ipv6Addr>().is_ok(),
        ("CNAME" | "NS" | "PTR", _) => is_domain(text),
        ("MX", [priority, host]) => are_numbers(&[priority]) && host.ends_with('.'),
        ("SRV", [numbers @ .., host]) => {
            numbers.len() == 3 && are_numbers(numbers) && is_domain(host)
        }
        ("SSHFP", [algorithm, hash, print]) => {
            let is_hex = print.bytes().all(|digit| digit.is_ascii_hexdigit());
            up_to(4, algorithm) && up_to(2, hash) && is_hex && matches!(print.len(), 10..=40 | 64)
        }
        ("CAA", [flags, "issue" | "issuewild", issuer, ..]) => {
            up_to(1, flags) && is_domain(&format!("{}.", issuer.trim_end_matches(';')))
        }
        ("CAA", [flags, "iodef", url]) => {
            up_to(1, flags)
                && ["mailto:", "http://", "https://"].iter().any(|it| url.starts_with(it))
        }
        ("NAPTR", [order, preference, _, _, _, host]) => {
            are_numbers(&[order, preference]) && is_domain(host)
        }
        ("CERT", [_, tag, _, _, ..]) => are_numbers(&[tag]),
        ("SPF", _) => is_one_string(text),
        // A long text is several quoted strings, and a short one must not be.
        ("TXT", _) if text.len() > LONGEST_TEXT => {
            let mut strings = text.trim_matches('"').split("\" \"");
            strings.all(|inner| inner.len() + 2 <= LONGEST_TEXT && escapes_quotes(inner))
        }
        ("TXT", _) => is_one_string(text) && !text.ends_with('\\'),
        _ => false,
    }
}

fn is_one_string(text: &str) -> bool {
    match (text.starts_with('"'), text.ends_with('"')) {
        (true, true) => escapes_quotes(text.trim_matches('"')),
        (false, false) => !text.contains(char::is_whitespace),
        _ => false,
    }
}

fn escapes_quotes(inner: &str) -> bool {
    !inner.replace("\\\"", "").contains('"')
}
