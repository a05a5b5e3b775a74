//! Keeps stacks on disk: the engine's [`Store`](calor_engine::Store) on SQLite, encrypted at rest.
//!
//! 1. Name the key file with [`Keyring::at`]. It is read when needed, and made on first use.
//! 2. [`SqliteStore::open`] a folder. Any number of processes may share it.
//! 3. Seal whatever else holds a stack's secrets, such as a saved plan, with
//!    [`SqliteStore::keyring_for_sealing`].
//!
//! How records become rows (`encoding`, `rows`) does not depend on the database.
//! This crate knows nothing of clouds or templates.

mod encoding;
mod keyring;
mod mail_rows;
mod rows;
mod selection;
mod sqlite;

use calor_engine::StoreError;

pub use encoding::{decode, encode};
pub use keyring::Keyring;
pub use sqlite::SqliteStore;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// `action` follows "could not".
fn failed(action: impl Into<String>, cause: impl Into<Cause>) -> StoreError {
    StoreError::Backend { action: action.into(), source: cause.into() }
}
