#![expect(clippy::unwrap_used, reason = "a helper that cannot go on fails its test")]

mod cloud;
mod heat;
mod hot;
mod probe;
mod reference;
mod schemas;
mod software;
