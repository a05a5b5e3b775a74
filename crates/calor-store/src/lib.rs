//! Keeps stacks: the engine's [`Store`](calor_core::Store) on SQLite, on PostgreSQL or in an object
//! store, encrypted at rest.
//!
//! 1. Name the key file with [`Keyring::at`], or a [`Vault`] with [`Keyring::in_vault`]. The key
//!    is made on first use.
//! 2. [`SqlStore::open`] a folder, [`SqlStore::connect`] to a server, or keep it
//!    [`in_bucket`](SqlStore::in_bucket). Any number of processes may share each.
//! 3. Seal whatever else holds a stack's secrets, such as a saved plan, with
//!    [`SqlStore::sealer`].
//!
//! What is read and written (`store`, `rows`) is said once, as statements that both databases
//! take. `sqlite`, `postgres` and `bucket` run them, and each has its own leases and notifications.
//! This crate knows nothing of clouds or templates.

mod body;
mod bucket;
mod database;
mod encoding;
mod endpoint_rows;
mod key_file;
mod keyring;
mod migrations;
mod postgres;
mod rows;
mod sealed_tables;
mod selection;
mod sharing;
mod sqlite;
mod stand_ins;
mod statement;
mod store;
mod upgrade;

use calor_core::StoreError;

pub use bucket::{Bucket, Head, Lifetime, ObjectName, repair};
pub use encoding::{decode, encode};
pub use keyring::{Keyring, Sealer, Vault};
pub use store::{Dump, Resealed, SqlStore};
pub use upgrade::upgrade_export;

pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// `action` follows "could not".
fn failed(action: impl Into<String>, cause: impl Into<Cause>) -> StoreError {
    StoreError::Backend { action: action.into(), source: cause.into() }
}
