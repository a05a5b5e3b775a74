//! Follows the head, adds versions, and deletes the objects that no version can need again.
//!
//! A new version takes in the last parts while they are not much larger than it is. So a state
//! has a logarithmic number of parts, and a row is written again a logarithmic number of times.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use calor_core::StoreError;
use futures_util::future::try_join_all;
use futures_util::{StreamExt, stream};
use tokio::time::{Instant, sleep};

use super::lease::{Lease, Moment};
use super::replica::Replica;
use super::version::{RowIds, Rows, Version};
use super::{Bucket, Head, ObjectName, random};
use crate::statement::Change;
use crate::{Cause, Keyring, failed, sqlite};

/// How long an object that the head needs may stay away, or the head be an old one.
const TIME_TO_APPEAR: Duration = Duration::from_secs(3);
const TIME_TO_SWAP: Duration = Duration::from_secs(30);
const BETWEEN_TRIES: Duration = Duration::from_millis(200);
const MOST_TRIES: u32 = 8;
const WRITERS_KEPT: usize = 64;
const DELETES_AT_ONCE: usize = 8;

const WAY_BACK: &str =
    "If it cannot be restored, `calor state repair` goes back to the newest version that is whole";

pub(super) struct Chain {
    pub(super) replica: Arc<Replica>,
    /// This process.
    pub(super) writer: u64,
    /// What the replica is at, and when that was asked for.
    pub(super) head: Head,
    pub(super) asked_at: Moment,
    pub(super) leases: Vec<Lease>,
    /// Whether another process has changed what guests read or sent, since this was last reset.
    pub(super) has_news: bool,
    bucket: Arc<dyn Bucket>,
    keyring: Arc<Keyring>,
    writers: Vec<(u64, ObjectName)>,
    parts: Vec<Part>,
    is_prepared: bool,
}

struct Part {
    name: ObjectName,
    ids: RowIds,
    weight: usize,
}

/// How many of the parts a new version takes in.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Merge {
    None,
    Small,
    All,
}

/// The rows of a version that is yet to be written.
#[derive(Default)]
pub(super) struct Draft {
    changed: Rows,
    rows: Rows,
    /// How many of the last parts `rows` takes in.
    merged: usize,
}

/// The objects of the state at one version. Any other that is not newer is of no further use.
pub(super) struct Needed {
    bucket: Arc<dyn Bucket>,
    number: u32,
    names: Vec<ObjectName>,
}

/// Points the head at the newest version that is whole, if it is gone or names one that is not.
/// Gives that version's number, or none if nothing was wrong.
pub async fn repair(bucket: Arc<dyn Bucket>, keyring: Keyring) -> Result<Option<u32>, StoreError> {
    let (mut chain, head) = Chain::empty(bucket, keyring.into()).await?;
    let mut fetched = HashMap::new();
    let mut names = chain.bucket.list().await.map_err(|cause| chain.failure("read", cause))?;
    names.sort();
    match head.name {
        None if names.iter().all(|name| name.number == 1) => return Ok(None),
        Some(name) if chain.load(name, &mut fetched).await?.is_ok() => return Ok(None),
        _ => {}
    }
    for &name in names.iter().rev() {
        if chain.load(name, &mut fetched).await?.is_err() {
            continue;
        }
        let (_, draft) = chain.draft(&[], Merge::All).await?;
        let newest = names.iter().chain(&head.name).map(|name| name.number).max();
        let (new, _) = chain.put(newest, chain.leases.clone(), draft.rows, draft.merged).await?;
        return match chain.bucket.swap(&head, new).await {
            Ok(Some(_)) => Ok(Some(name.number)),
            Ok(None) => Err(chain.failure("repair", "its head has changed meanwhile; try again")),
            Err(cause) => Err(chain.failure("repair", cause)),
        };
    }
    let cause = format!(
        "no version of it is whole. Restore its objects, or to start again delete them and {}",
        chain.bucket.head_place()
    );
    Err(chain.failure("repair", cause))
}

impl Chain {
    pub(super) async fn open(
        bucket: Arc<dyn Bucket>,
        keyring: Arc<Keyring>,
    ) -> Result<Self, StoreError> {
        let (mut chain, head) = Self::empty(bucket, keyring).await?;
        if head.name.is_some() {
            return chain.follow(head, chain.asked_at).await.map(|()| chain);
        }
        // Only a first version, which is empty, is ever written while there is no head.
        let names = chain.bucket.list().await.map_err(|cause| chain.failure("open", cause))?;
        if names.iter().any(|name| name.number > 1) {
            chain.catch_up().await?;
            if chain.head.name.is_none() {
                return Err(chain.lost_head());
            }
        }
        Ok(chain)
    }

    /// Brings the replica to the present head.
    pub(super) async fn catch_up(&mut self) -> Result<(), StoreError> {
        let (head, asked_at) = self.read_head().await?;
        self.follow(head, asked_at).await
    }

    /// Gives each change's outcome too.
    pub(super) async fn draft(
        &self,
        changes: &[&Change],
        merge: Merge,
    ) -> Result<(Vec<sqlx::Result<()>>, Draft), StoreError> {
        if changes.is_empty() && merge != Merge::All {
            return Ok(Default::default());
        }
        let mut merged = 0;
        let widen = |changed: &Rows| {
            let mut weight = changed.weight();
            let is_taken = |part: &&Part| {
                let is_small = part.weight <= 2 * weight;
                weight += part.weight;
                merge == Merge::All || (merge == Merge::Small && is_small)
            };
            let parts = self.parts.iter().rev().take_while(is_taken);
            let ids: Vec<_> = parts.map(|part| part.ids.clone()).collect();
            merged = ids.len();
            ids
        };
        let trial = self.replica.try_out(changes, widen).await;
        let trial = trial.map_err(|error| self.failure("write", sqlite::explain(error)))?;
        let mut rows = trial.widened;
        if merged == self.parts.len() {
            rows.drop_deleted();
        }
        Ok((trial.outcomes, Draft { changed: trial.changed, rows, merged }))
    }

    /// Adds a version, unless another process adds one first. Either way the replica follows.
    pub(super) async fn publish(
        &mut self,
        leases: Vec<Lease>,
        Draft { changed, rows, merged }: Draft,
    ) -> Result<bool, StoreError> {
        let from = self.head.name;
        let (name, version) = self.put(from.map(|it| it.number), leases, rows, merged).await?;
        let deadline = Instant::now() + TIME_TO_SWAP;
        // While the head stands still, a request that went unanswered may yet move it. So this
        // version is offered until the head has moved, and only then is it known who won.
        for tries in 0.. {
            let asked_at = Moment::now();
            let cause = match self.bucket.swap(&self.head, name).await {
                Ok(Some(head)) => {
                    self.apply(false, vec![changed]).await?;
                    self.parts.truncate(version.parts.len());
                    self.parts.extend(Part::of(name, &version.rows));
                    (self.leases, self.writers) = (version.leases, version.writers);
                    (self.head, self.asked_at) = (head, asked_at);
                    return Ok(true);
                }
                Ok(None) => "its head refuses to move".into(),
                Err(cause) => cause,
            };
            self.catch_up().await?;
            if self.head.name != from {
                break;
            }
            if tries >= MOST_TRIES || (tries > 0 && Instant::now() > deadline) {
                return Err(self.failure("write", cause));
            }
            sleep(BETWEEN_TRIES.mul_f64(fastrand::f64()) * tries).await;
        }
        let is_forgotten = self.writers.len() == WRITERS_KEPT
            && self.writers.iter().all(|(_, last)| last.number > name.number);
        let has_won = self.writers.contains(&(self.writer, name));
        if !has_won && is_forgotten {
            return Err(
                self.failure("write", "it is no longer known whether the last write was made")
            );
        }
        Ok(has_won)
    }

    pub(super) fn needed(&self) -> Needed {
        let names = self.parts.iter().map(|part| part.name).chain(self.head.name).collect();
        let number = self.head.name.map_or(0, |name| name.number);
        Needed { bucket: self.bucket.clone(), number, names }
    }

    pub(super) fn has_written(&self) -> bool {
        self.is_prepared
    }

    pub(super) fn failure(&self, verb: &str, cause: impl Into<Cause>) -> StoreError {
        failed(format!("{verb} the state in {}", self.bucket.place()), cause)
    }

    /// Also gives the present head, which it has yet to follow.
    async fn empty(
        bucket: Arc<dyn Bucket>,
        keyring: Arc<Keyring>,
    ) -> Result<(Self, Head), StoreError> {
        let failure = |cause| failed(format!("open the state in {}", bucket.place()), cause);
        let asked_at = Moment::now();
        let (head, replica, keys) = tokio::join!(bucket.head(), Replica::new(), keyring.fetch());
        let (head, replica) = (head.map_err(failure)?, replica.map_err(sqlite::explain));
        keys?;
        let chain = Self {
            replica: replica.map_err(failure)?.into(),
            writer: random()?,
            head: Head { name: None, ..head.clone() },
            asked_at,
            leases: Vec::new(),
            has_news: false,
            bucket,
            keyring,
            writers: Vec::new(),
            parts: Vec::new(),
            is_prepared: false,
        };
        Ok((chain, head))
    }

    async fn read_head(&self) -> Result<(Head, Moment), StoreError> {
        let asked_at = Moment::now();
        Ok((self.bucket.head().await.map_err(|cause| self.failure("read", cause))?, asked_at))
    }

    async fn follow(&mut self, mut head: Head, mut asked_at: Moment) -> Result<(), StoreError> {
        let (mut fetched, mut since) = (HashMap::new(), Instant::now());
        let number = |head: &Head| head.name.map(|name| name.number);
        while head.name != self.head.name {
            let fault = match head.name {
                None => self.lost_head(),
                Some(_) if number(&head) <= number(&self.head) => {
                    self.failure("read", "it has gone back to an earlier version")
                }
                Some(name) => match self.load(name, &mut fetched).await? {
                    Ok(()) => break,
                    Err(fault) => self.failure("read", format!("{fault}. {WAY_BACK}")),
                },
            };
            // Most likely it has moved on, and what it named has been swept away.
            let before = head.name;
            (head, asked_at) = self.read_head().await?;
            if head.name != before {
                since = Instant::now();
            } else if since.elapsed() > TIME_TO_APPEAR {
                return Err(fault);
            } else {
                sleep(BETWEEN_TRIES).await;
            }
        }
        (self.head, self.asked_at) = (head, asked_at);
        Ok(())
    }

    /// Brings the replica to this version, or says which object is missing or damaged.
    async fn load(
        &mut self,
        name: ObjectName,
        fetched: &mut HashMap<ObjectName, Version>,
    ) -> Result<Result<(), String>, StoreError> {
        if let Err(fault) = self.fetch(&[name], fetched).await? {
            return Ok(Err(fault));
        }
        let chain = fetched.get(&name).map(|version| version.chain(name)).unwrap_or_default();
        let kept = self.parts.iter().zip(&chain).take_while(|(own, it)| own.name == **it).count();
        if let Err(fault) = self.fetch(&chain[kept..], fetched).await? {
            return Ok(Err(fault));
        }
        // A part that is no longer named has been taken in by one of these.
        let (mut parts, mut rows) = (Vec::new(), Vec::new());
        for name in &chain[kept..] {
            let own = fetched.get_mut(name).map(|it| std::mem::take(&mut it.rows));
            let own = own.unwrap_or_default();
            self.has_news |= own.concerns_guests() || kept == 0;
            parts.extend(Part::of(*name, &own));
            rows.push(own);
        }
        self.apply(kept == 0 && !self.parts.is_empty(), rows).await?;
        self.parts.truncate(kept);
        self.parts.extend(parts);
        let version = fetched.remove(&name).unwrap_or_default();
        (self.leases, self.writers) = (version.leases, version.writers);
        Ok(Ok(()))
    }

    async fn fetch(
        &self,
        names: &[ObjectName],
        fetched: &mut HashMap<ObjectName, Version>,
    ) -> Result<Result<(), String>, StoreError> {
        let names: Vec<_> = names.iter().filter(|name| !fetched.contains_key(name)).collect();
        let contents = try_join_all(names.iter().map(|name| self.bucket.get(**name))).await;
        let contents = contents.map_err(|cause| self.failure("read", cause))?;
        let mut outcome = Ok(());
        for (&name, content) in names.into_iter().zip(contents) {
            let Some(content) = content else {
                outcome = Err(format!("the object `{name}` is missing"));
                continue;
            };
            let mut opened = Version::open(&self.keyring, name, &content);
            if let Err(StoreError::Key(_)) = opened {
                self.keyring.fetch().await?;
                opened = Version::open(&self.keyring, name, &content);
            }
            match opened? {
                Some(version) => _ = fetched.insert(name, version),
                None => outcome = Err(format!("the object `{name}` is damaged or was altered")),
            }
        }
        Ok(outcome)
    }

    /// Stores a version that comes after this number, and that nothing names yet.
    async fn put(
        &mut self,
        after: Option<u32>,
        leases: Vec<Lease>,
        rows: Rows,
        merged: usize,
    ) -> Result<(ObjectName, Version), StoreError> {
        if !self.is_prepared {
            self.bucket.prepare(&self.head).await.map_err(|cause| self.failure("write", cause))?;
            self.is_prepared = true;
        }
        if after.is_none() && self.keyring.is_missing() {
            self.keyring.create().await?;
        }
        self.keyring.refresh();
        let name = ObjectName { number: after.unwrap_or_default() + 1, nonce: random()? };
        let others = self.writers.iter().filter(|(writer, _)| *writer != self.writer);
        let mut writers: Vec<_> = others.copied().chain([(self.writer, name)]).collect();
        writers.drain(..writers.len().saturating_sub(WRITERS_KEPT));
        let parts = self.parts[..self.parts.len() - merged].iter().map(|part| part.name).collect();
        let version = Version { format: sqlite::MIGRATIONS.newest(), writers, leases, parts, rows };
        let put = self.bucket.put(name, version.seal(&self.keyring, name)?).await;
        put.map(|()| (name, version)).map_err(|cause| self.failure("write", cause))
    }

    async fn apply(&self, afresh: bool, parts: Vec<Rows>) -> Result<(), StoreError> {
        if !afresh && parts.iter().all(Rows::is_empty) {
            return Ok(());
        }
        let applied = self.replica.apply(afresh, parts).await;
        applied.map_err(|error| self.failure("read", sqlite::explain(error)))
    }

    fn lost_head(&self) -> StoreError {
        let cause = format!(
            "its head, {}, is not there. If the state was made in another region or project, name \
             that. If the head was deleted, `calor state repair` makes another",
            self.bucket.head_place()
        );
        self.failure("read", cause)
    }
}

impl Draft {
    pub(super) fn is_empty(&self) -> bool {
        self.changed.is_empty() && self.merged == 0
    }
}

impl Part {
    fn of(name: ObjectName, rows: &Rows) -> Option<Self> {
        (!rows.is_empty()).then(|| Self { name, ids: rows.ids(), weight: rows.weight() })
    }
}

impl Needed {
    pub(super) fn is_after(&self, other: &Self) -> bool {
        self.number > other.number
    }

    /// Deletes the others, those of writers that lost or died included. What stays is found again.
    pub(super) async fn sweep(self) {
        let mut names = self.bucket.list().await.unwrap_or_default();
        names.retain(|name| name.number <= self.number && !self.names.contains(name));
        let delete = |name| {
            let deleted = self.bucket.delete(name);
            async move {
                if let Err(cause) = deleted.await {
                    tracing::info!(%name, %cause, "an unused object stays");
                }
            }
        };
        stream::iter(names).for_each_concurrent(DELETES_AT_ONCE, delete).await;
    }
}
