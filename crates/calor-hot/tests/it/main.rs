#![expect(clippy::unwrap_used, reason = "a helper that fails should fail its test")]

mod environments;
mod functions;
mod limits;
mod marks;
mod parameters;
mod properties;
mod stack;
mod templates;
