//! The headers that Swift refuses, whatever they would change.

use crate::cloud::Context;
use crate::wire::{Outcome, Refusal, Request, require};

const LONGEST_NAME: usize = 128;
const LONGEST_VALUE: usize = 256;

pub(super) fn check(context: &Context, request: &Request) -> Outcome<()> {
    let metadata = ["x-account-meta-", "x-container-meta-", "x-object-meta-"];
    for (header, value) in request.headers.iter().filter(|_| !request.method.is_safe()) {
        let (header, text) = (header.as_str(), String::from_utf8_lossy(value.as_bytes()));
        let fits = match header {
            "x-container-read" => is_acl(&text, true),
            "x-container-write" => is_acl(&text, false),
            "x-storage-policy" => text.eq_ignore_ascii_case("Policy-0"),
            "x-delete-at" => text.parse::<i64>().is_ok_and(|time| time > context.now / 1000),
            _ => (metadata.iter().find_map(|prefix| header.strip_prefix(prefix)))
                .is_none_or(|name| name.len() <= LONGEST_NAME && value.len() <= LONGEST_VALUE),
        };
        require(fits, || Refusal::bad(format!("The header {header} is too long or malformed.")))?;
    }
    Ok(())
}

/// An entry that starts with a dot and has a colon names a referrer, and those may only read.
fn is_acl(text: &str, takes_referrers: bool) -> bool {
    let designators = text.split(',').filter_map(|entry| Some(entry.split_once(':')?.0.trim()));
    designators.filter(|it| it.starts_with('.')).all(|designator| {
        takes_referrers && matches!(designator, ".r" | ".ref" | ".referer" | ".referrer")
    })
}
