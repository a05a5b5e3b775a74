//! The names that networks, ports and floating IPs give to DNS.

use serde_json::Value;

use crate::json::Json;
use crate::wire::{Outcome, Refusal, require};

/// What follows a port's name.
pub(super) const DOMAIN: &str = "sandbox.example.";

pub(super) fn check(record: &Value) -> Outcome<()> {
    require(
        record.given("dns_domain").is_none_or(|it| it.strip_suffix('.').is_some_and(is_name)),
        || Refusal::bad("'dns_domain' must be a DNS name that ends in a dot."),
    )?;
    let own = format!(".{DOMAIN}");
    require(
        record.given("dns_name").is_none_or(|it| is_name(it.strip_suffix(&own).unwrap_or(it))),
        || Refusal::bad(format!("'dns_name' must be a relative DNS name, or one in {DOMAIN}")),
    )
}

fn is_name(name: &str) -> bool {
    name.split('.').all(|label| {
        (1..=63).contains(&label.len())
            && label.trim_matches('-') == label
            && label.bytes().all(|letter| letter.is_ascii_alphanumeric() || letter == b'-')
    })
}
