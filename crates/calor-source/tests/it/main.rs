#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod bundle;
mod jinja;
mod loader;
mod properties;
