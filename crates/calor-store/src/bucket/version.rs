//! What an object holds: JSON, deflated and then sealed under the object's name.

use std::collections::{BTreeMap, BTreeSet};

use calor_core::StoreError;
use serde::{Deserialize, Serialize};

use super::ObjectName;
use super::lease::Lease;
use crate::keyring::unless_damaged;
use crate::{Keyring, failed, sqlite};

/// Well within what the HTTP client reads back.
const LARGEST_OBJECT: usize = 200 << 20;

/// What a deleted row counts for, as it frees about that much in an older part.
const WEIGHT_OF_DELETED: usize = 1000;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Version {
    /// That of the SQLite tables that its rows are from.
    pub(super) format: u32,
    /// The last version of each of the latest writers, newest last. It tells a writer that got no
    /// answer whether it won.
    pub(super) writers: Vec<(u64, ObjectName)>,
    pub(super) leases: Vec<Lease>,
    /// The earlier versions whose rows come before its own, oldest first.
    pub(super) parts: Vec<ObjectName>,
    pub(super) rows: Rows,
}

/// By table, each row's `rowid` and its cells, or none if it is deleted.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct Rows(pub(super) BTreeMap<String, Vec<(i64, Option<Cells>)>>);

pub(super) type Cells = Vec<Option<String>>;

/// By table, some `rowid`s.
pub(super) type RowIds = BTreeMap<String, BTreeSet<i64>>;

#[derive(Deserialize)]
struct Header {
    format: u32,
}

impl Version {
    pub(super) fn seal(&self, keyring: &Keyring, name: ObjectName) -> Result<String, StoreError> {
        let json = serde_json::to_vec(self).map_err(|error| failed("encode the state", error))?;
        let packed = miniz_oxide::deflate::compress_to_vec(&json, 1);
        let sealed = keyring.sealer().seal_bytes(&identity(name), &packed)?;
        if sealed.len() > LARGEST_OBJECT {
            let cause = format!("it is over {} MiB when compressed", LARGEST_OBJECT >> 20);
            return Err(failed("store the state in one object", cause));
        }
        Ok(sealed)
    }

    /// None if it is damaged.
    pub(super) fn open(
        keyring: &Keyring,
        name: ObjectName,
        content: &[u8],
    ) -> Result<Option<Self>, StoreError> {
        let identity = identity(name);
        let unreadable = |cause: String| failed(format!("read the {identity}"), cause);
        let packed = keyring.open_bytes(&identity, &String::from_utf8_lossy(content));
        let Some(packed) = unless_damaged(packed)? else { return Ok(None) };
        let json = miniz_oxide::inflate::decompress_to_vec(&packed);
        let json = json.map_err(|error| unreadable(error.to_string()))?;
        let version = serde_json::from_slice::<Self>(&json);
        let format = match &version {
            Ok(version) => Some(version.format),
            Err(_) => serde_json::from_slice(&json).ok().map(|header: Header| header.format),
        };
        if let Some(format) = format {
            sqlite::MIGRATIONS.after(format).map_err(|cause| unreadable(cause.to_string()))?;
        }
        version.map(Some).map_err(|error| unreadable(error.to_string()))
    }

    /// The objects that hold the state as of this version, which has this name.
    pub(super) fn chain(&self, name: ObjectName) -> Vec<ObjectName> {
        self.parts.iter().copied().chain((!self.rows.is_empty()).then_some(name)).collect()
    }
}

impl Rows {
    pub(super) fn is_empty(&self) -> bool {
        self.0.values().all(Vec::is_empty)
    }

    pub(super) fn ids(&self) -> RowIds {
        let ids = |rows: &Vec<(i64, _)>| rows.iter().map(|(id, _)| *id).collect();
        self.0.iter().map(|(table, rows)| (table.clone(), ids(rows))).collect()
    }

    /// About its size in bytes.
    pub(super) fn weight(&self) -> usize {
        let weight = |cells: &Cells| cells.iter().flatten().map(String::len).sum();
        let rows = self.0.values().flatten();
        rows.map(|(_, cells)| cells.as_ref().map_or(WEIGHT_OF_DELETED, weight)).sum()
    }

    pub(super) fn concerns_guests(&self) -> bool {
        ["mail", "signals"].iter().any(|table| self.0.contains_key(*table))
    }

    pub(super) fn drop_deleted(&mut self) {
        self.0.values_mut().for_each(|rows| rows.retain(|(_, cells)| cells.is_some()));
    }
}

/// The associated data of an object. It is part of the format.
fn identity(name: ObjectName) -> String {
    format!("state's object {name}")
}
