//! Lets only the state's own key seal.
//!
//! Each sealed text names its key, so the rows say which key that is. A key file may seal if it holds
//! one that is in use: its first key is then that one, or follows it in a rotation. A state with no
//! secret takes any key, so nothing has to be reset once the stacks of a lost key are gone.

use std::time::Duration;

use calor_core::{StackKey, StoreError};
use parking_lot::Mutex;
use tokio::time::{Instant, sleep};

use super::SqlStore;
use crate::Sealer;
use crate::database::{Database, Held};
use crate::sealed_tables::SEALED_TABLES;
use crate::statement::Statement;

/// An operation commits many times a second, and need not ask each time.
const VERDICT_LIFETIME: Duration = Duration::from_secs(1);

const LONGEST_WAIT: Duration = Duration::from_secs(120);
const LOOK_AGAIN: Duration = Duration::from_millis(10);

/// A `LIKE` pattern for any key's id.
const ANY_ID: &str = "________";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    NothingSealed,
    OwnKey,
    OtherKey,
}

/// For these keys, at this time.
#[derive(Default)]
pub(super) struct LastVerdict(Mutex<Option<(Vec<String>, Instant, Verdict)>>);

/// To be kept until what it has sealed is written.
pub(super) struct Sealing {
    pub(super) sealer: Sealer,
    /// Keeps another key from sealing an empty state's first secret at the same time.
    _turn: Option<Held>,
}

impl SqlStore {
    /// The key file is made if this is its first use. With a missing or wrong key the sealer
    /// refuses each secret, so whatever holds none can still be written.
    pub async fn sealer(&self) -> Result<Sealer, StoreError> {
        self.forget_verdict();
        Ok(self.judged_sealer().await?.0)
    }

    /// Fails if the state has a key and the key file lacks it. It makes no file.
    pub async fn require_key(&self) -> Result<(), StoreError> {
        match self.keyring.is_missing() && self.is_unused().await? {
            true => Ok(()),
            false => self.sealer().await?.check(),
        }
    }

    pub(super) async fn sealing(&self) -> Result<Sealing, StoreError> {
        self.database.require_writable()?;
        let (key, deadline) = (
            StackKey { name: "/key".to_owned(), ..StackKey::default() },
            Instant::now() + LONGEST_WAIT,
        );
        // In a bucket every write is sealed, and only one who can open the last can add another.
        let (mut turn, needs_no_turn) = (None, matches!(*self.database, Database::Bucket(_)));
        loop {
            let (sealer, verdict) = self.judged_sealer().await?;
            if verdict != Verdict::NothingSealed || turn.is_some() || needs_no_turn {
                return Ok(Sealing { sealer, _turn: turn });
            }
            match self.database.lock(&key, "the state's first secret").await {
                Err(StoreError::Busy { .. }) if Instant::now() < deadline => {
                    sleep(LOOK_AGAIN).await
                }
                taken => turn = Some(taken?),
            }
        }
    }

    pub(super) fn forget_verdict(&self) {
        self.last_verdict.0.lock().take();
    }

    async fn judged_sealer(&self) -> Result<(Sealer, Verdict), StoreError> {
        // Otherwise a missing file is a lost key, and a new one would only hide that.
        if self.keyring.is_missing() && self.is_unused().await? {
            self.keyring.create().await?;
        }
        self.keyring.refresh();
        let sealer = self.keyring.sealer();
        if sealer.check().is_err() {
            return Ok((sealer, Verdict::OtherKey));
        }
        Ok(match self.verdict(sealer.lineage()).await? {
            Verdict::OtherKey => (
                Sealer::refusing(&self.keyring.refusal("does not hold their key")),
                Verdict::OtherKey,
            ),
            verdict => (sealer, verdict),
        })
    }

    async fn is_unused(&self) -> Result<bool, StoreError> {
        Ok(!self.has_stacks().await? && self.verdict(Vec::new()).await? == Verdict::NothingSealed)
    }

    /// The first table that holds a secret decides, which with the right key takes about one row.
    async fn verdict(&self, ids: Vec<String>) -> Result<Verdict, StoreError> {
        if let Some((known, time, verdict)) = &*self.last_verdict.0.lock()
            && *known == ids
            && time.elapsed() < VERDICT_LIFETIME
        {
            return Ok(*verdict);
        }
        let (mut cases, time) = (String::new(), Instant::now());
        for table in &SEALED_TABLES {
            cases.extend(ids.iter().map(|id| format!(" WHEN {} THEN TRUE", table.holds(id))));
            cases += &format!(" WHEN {} THEN FALSE", table.holds(ANY_ID));
        }
        let query = Statement::new(format!("SELECT CASE{cases} END"));
        let verdict = match self.database.read::<(Option<bool>,)>(query).await?.pop() {
            Some((Some(true),)) => Verdict::OwnKey,
            Some((Some(false),)) => Verdict::OtherKey,
            Some((None,)) | None => return Ok(Verdict::NothingSealed),
        };
        *self.last_verdict.0.lock() = Some((ids, time, verdict));
        Ok(verdict)
    }
}
