//! Where a cloud keeps a state: [`calor_store::Bucket`] on Swift and on S3, and
//! [`calor_store::Vault`] on Barbican.
//!
//! 1. Parse a `swift://` or `s3://` URL as a [`Place`].
//! 2. Make a [`Swift`] from it and a session, or an [`S3`] from it and the `AWS_` variables.
//! 3. Hand that to `SqlStore::in_bucket`, with a keyring in a [`Barbican`] if the URL asks for one.
//!
//! This crate knows nothing of what the objects hold.

mod barbican;
mod place;
mod pool;
mod s3;
mod swift;

use calor_openstack::http::HeaderMap;
use calor_store::Cause;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

pub use barbican::Barbican;
pub use place::{Place, Protocol};
pub use s3::S3;
pub use swift::Swift;

/// How many writes a probe sends at once.
const RACERS: usize = 4;

/// The cloud's time. This machine's would not do, as others compare it with theirs.
fn date(headers: &HeaderMap) -> Result<Timestamp, Cause> {
    let text = headers.get("date").and_then(|value| value.to_str().ok());
    let time = text.and_then(|text| DateTimeParser::new().parse_timestamp(text).ok());
    time.ok_or_else(|| "its replies have no `Date`, by which locks would run out".into())
}

fn untrusted(reason: &str) -> Cause {
    format!("{reason}, so two writers could both win. Keep the state elsewhere").into()
}
