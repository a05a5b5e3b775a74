//! Changes the key that secrets are sealed with, while other processes go on working.
//!
//! The new key is first added to the file, then made the one that seals, and then each row is
//! sealed again. No key leaves the file, so every row opens wherever this is cut short.

use std::collections::BTreeSet;
use std::time::Duration;

use calor_core::StoreError;
use tokio::time::{Instant, sleep};

use super::SqlStore;
use crate::body::Body;
use crate::database::Database;
use crate::keyring::unless_damaged;
use crate::postgres::Peer;
use crate::sealed_tables::{SEALED_TABLES, SealedTable};
use crate::{Sealer, encoding, failed};

/// A process that shares the key file tells of a change to it with its next renewal.
const TIME_TO_NOTICE: Duration = Duration::from_secs(5);
const LOOK_AGAIN: Duration = Duration::from_millis(100);

const MOST_PASSES: usize = 5;

/// What a rotation did.
pub struct Resealed {
    pub rows: usize,
    /// The rows that could not be opened, and stay as they were.
    pub damaged: BTreeSet<String>,
}

impl SqlStore {
    /// For a process that stays: lets the others know which keys it has, and refuses a key file
    /// that cannot open what they write or have written.
    pub async fn join(&self) -> Result<(), StoreError> {
        self.database.require_writable()?;
        self.sealer().await?.check()?;
        let own = self.keyring.ids();
        let is_foreign = |peer: &Peer| peer.keys.first().is_some_and(|key| !own.contains(key));
        match self.peers_that(is_foreign, Duration::ZERO).await? {
            Some(peers) => Err(StoreError::Key(format!(
                "secrets are encrypted by {peers}, and the key file lacks that key"
            ))),
            None => Ok(()),
        }
    }

    /// Makes a new key the one that seals, and gives its id. If another process could not open
    /// what it seals, the key is only added to the file, and the next call goes on from there.
    pub async fn renew_key(&self) -> Result<String, StoreError> {
        self.database.require_writable()?;
        self.require_key().await?;
        if let Database::Bucket(remote) = &*self.database
            && let Some(holder) = remote.other_holder().await?
        {
            return Err(failed("start using a new key", format!("wait for {holder} to end")));
        }
        if let Some(id) = self.keyring.renew_in_vault().await? {
            return Ok(id);
        }
        let id = self.keyring.stage()?;
        let lacks_it = |peer: &Peer| !peer.keys.is_empty() && !peer.keys.contains(&id);
        if let Some(peers) = self.peers_that(lacks_it, TIME_TO_NOTICE).await? {
            let cause = format!("copy the key file, which now holds it, for {peers} and try again");
            return Err(failed("start using the new key", cause));
        }
        self.keyring.promote(&id).map(|()| id)
    }

    /// Seals under the first key all that is under another. Once it succeeds, no sound row needs
    /// another key.
    pub async fn reseal(&self) -> Result<Resealed, StoreError> {
        self.keyring.check()?;
        let sealer = self.sealer().await?;
        sealer.check()?;
        let own = self.keyring.ids();
        let differs = |peer: &Peer| !peer.keys.is_empty() && peer.keys.first() != own.first();
        if let Some(peers) = self.peers_that(differs, TIME_TO_NOTICE).await? {
            let cause = format!("another key still seals for {peers}: copy the key file there");
            return Err(failed("seal the state again", cause));
        }
        let mut done = Resealed { rows: 0, damaged: BTreeSet::new() };
        // A commit that was sealed before the change may land behind a pass.
        for _ in 0..MOST_PASSES {
            let before = done.rows;
            for sealed_table in &SEALED_TABLES {
                self.reseal_table(&sealer, sealed_table, &mut done).await?;
            }
            if done.rows == before {
                if let Database::Bucket(remote) = &*self.database {
                    remote.rewrite().await?;
                }
                return Ok(done);
            }
        }
        Err(failed("seal the state again", "some process goes on writing with another key"))
    }

    async fn reseal_table(
        &self,
        sealer: &Sealer,
        sealed_table: &SealedTable,
        done: &mut Resealed,
    ) -> Result<(), StoreError> {
        let mut after = None;
        loop {
            let page: Vec<(String, String, Body)> =
                self.database.read(sealed_table.page(after)).await?;
            let Some((first, second, _)) = page.last() else { return Ok(()) };
            after = Some((first.clone(), second.clone()));
            let mut rows = Vec::new();
            for (first, second, Body(old)) in page {
                let identity = (sealed_table.identity)(&first, &second);
                let new = match sealed_table.is_whole {
                    true => sealer.reseal(&self.keyring, &identity, &old),
                    false => encoding::reseal(sealer, &self.keyring, &identity, &old),
                };
                match unless_damaged(new)? {
                    Some(new) => rows.extend(new.map(|new| [first, second, old, new])),
                    None => _ = done.damaged.insert(identity),
                }
            }
            done.rows += rows.len();
            if !rows.is_empty() {
                self.database.write(sealed_table.swap(&rows)).await?;
            }
        }
    }

    /// Names the other processes of which `is_so` still holds after `limit`. Those that share
    /// a folder are not known, and are taken to share the key file too.
    async fn peers_that(
        &self,
        is_so: impl Fn(&Peer) -> bool,
        limit: Duration,
    ) -> Result<Option<String>, StoreError> {
        let Database::Postgres(server) = &*self.database else { return Ok(None) };
        let deadline = Instant::now() + limit;
        loop {
            let peers = server.peers().await.map_err(|cause| failed("list the replicas", cause))?;
            let found: Vec<_> = peers.into_iter().filter(&is_so).map(|it| it.process).collect();
            if found.is_empty() || Instant::now() >= deadline {
                return Ok((!found.is_empty()).then(|| found.join(", ")));
            }
            sleep(LOOK_AGAIN).await;
        }
    }
}
