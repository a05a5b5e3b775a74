//! Keeps stacks: the engine's [`Store`](calor_engine::Store) on SQLite or PostgreSQL, encrypted at rest.
//!
//! 1. Name the key file with [`Keyring::at`]. It is read when needed, and made on first use.
//! 2. [`SqlStore::open`] a folder, or [`SqlStore::connect`] to a server. Any number of processes
//!    may share either.
//! 3. Seal whatever else holds a stack's secrets, such as a saved plan, with
//!    [`SqlStore::keyring_for_sealing`].
//!
//! What is read and written (`store`, `rows`) is said once, as statements that both databases
//! take. `sqlite` and `postgres` run them, and each has its own leases and notifications.
//! This crate knows nothing of clouds or templates.

mod database;
mod encoding;
mod endpoint_rows;
mod key_file;
mod keyring;
mod postgres;
mod rows;
mod selection;
mod sharing;
mod sqlite;
mod statement;
mod store;

use calor_engine::StoreError;

pub use encoding::{decode, encode};
pub use keyring::Keyring;
pub use store::{Dump, SqlStore};

pub type SqliteStore = SqlStore;

type Cause = Box<dyn std::error::Error + Send + Sync>;

/// `action` follows "could not".
fn failed(action: impl Into<String>, cause: impl Into<Cause>) -> StoreError {
    StoreError::Backend { action: action.into(), source: cause.into() }
}

/// The migrations that a state of this format version has yet to get.
fn pending<'a>(migrations: &'a [&'a str], version: u32) -> Result<&'a [&'a str], Cause> {
    migrations.get(version as usize..).ok_or_else(|| {
        let known = migrations.len();
        format!("a newer calor wrote it in format {version}, and this one reads up to {known}")
            .into()
    })
}
