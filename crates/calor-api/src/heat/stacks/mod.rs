//! The routes of stacks themselves.

mod adopt;
pub(super) mod change;
mod direct;
pub(super) mod export;
mod fetch;
pub(super) mod list;
mod nested;
pub(super) mod preview;
pub(super) mod request;
pub(super) mod show;
pub(super) mod source;
