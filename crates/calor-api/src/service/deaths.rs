//! Tells an operation that kills its process from those that only die with it.
//!
//! Before an operation is resumed, its stack's tally says so. Deaths count only while no resource
//! gets any further. One is the operation's doing if no other died with it. After two in company,
//! operations are *tried*: resumed one at a time, so that the next death has one suspect.

use std::sync::Arc;
use std::time::Duration;

use calor_engine::{Document, StackKey, StackRecord};
use calor_model::Value;
use serde::{Deserialize, Serialize};
use tokio::sync::OwnedSemaphorePermit;
use uuid::Uuid;

use super::Service;
use crate::error::Result;

const KIND: &str = "deaths";
const TRIAL: Duration = Duration::from_secs(10);
/// For one that outlives its trials, and kills later.
const MOST_DEATHS: u32 = 8;
/// A stop must not wait for a store that is away.
const LONGEST_NOTE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct Tally {
    /// The operation's.
    since: u64,
    /// The last to resume it.
    replica: Option<Uuid>,
    /// Its process has let go of it alive.
    is_left: bool,
    is_on_trial: bool,
    /// How many records there were, and how many of them complete.
    progress: (usize, usize),
    deaths: u32,
    deaths_alone: u32,
}

pub(super) enum Verdict {
    /// With the replica's one place for a trial, if it is one.
    Resume(Option<OwnedSemaphorePermit>),
    /// Another is on trial.
    Wait,
    Fail,
}

impl Tally {
    fn taken_over(mut self, replica: Uuid, progress: (usize, usize), is_alone: bool) -> Self {
        let has_died = !self.is_left && self.replica != Some(replica);
        if self.progress != progress {
            self = Self { since: self.since, progress, ..Self::default() };
        }
        if has_died {
            self.deaths += 1;
            self.deaths_alone += if self.is_on_trial { 2 } else { u32::from(is_alone) };
        }
        Self { replica: Some(replica), is_left: false, is_on_trial: self.deaths >= 2, ..self }
    }

    fn is_guilty(&self) -> bool {
        self.deaths_alone >= 2 || self.deaths >= MOST_DEATHS
    }
}

impl Service {
    /// The caller holds the stack. `is_alone` says that no other was found without its process.
    pub(super) async fn judge(&self, stack: &StackRecord, is_alone: bool) -> Result<Verdict> {
        let records = self.store.resources(stack.id).await?;
        let progress = (records.len(), records.iter().filter(|it| it.status.is_complete()).count());
        drop(records);
        let tally = self.tally(stack).await?.taken_over(self.replica, progress, is_alone);
        let verdict = match tally.is_on_trial.then(|| self.trials.clone().try_acquire_owned()) {
            _ if tally.is_guilty() => Verdict::Fail,
            Some(Err(_)) => return Ok(Verdict::Wait),
            place => Verdict::Resume(place.and_then(Result::ok)),
        };
        self.keep_tally(stack, &tally).await?;
        Ok(verdict)
    }

    pub(super) async fn sit_out_trial(self: Arc<Self>, key: StackKey, place: OwnedSemaphorePermit) {
        tokio::time::sleep(TRIAL).await;
        self.amend_tally(&key, |tally| tally.is_on_trial = false).await;
        drop(place);
    }

    /// Says that the stack's operation has stopped, and its process has not died.
    pub(super) async fn note_leaving(&self, key: &StackKey) {
        self.amend_tally(key, |tally| tally.is_left = true).await;
    }

    /// If this fails, one death too many may be counted.
    async fn amend_tally(&self, key: &StackKey, change: fn(&mut Tally)) {
        let amend = async {
            let stack = self.store.stack(key).await?.filter(|it| it.unfinished().is_some());
            let Some(stack) = stack else { return Ok(()) };
            let mut tally = self.tally(&stack).await?;
            change(&mut tally);
            self.keep_tally(&stack, &tally).await
        };
        tokio::time::timeout(LONGEST_NOTE, amend).await.ok();
    }

    async fn tally(&self, stack: &StackRecord) -> Result<Tally> {
        let since = stack.operation.as_ref().map_or(0, |operation| operation.since);
        let stored = self.store.documents().list_sound(KIND, &stack.id.to_string()).await?.pop();
        let stored = stored.and_then(|it| serde_json::from_value::<Tally>(it.body.to_json()).ok());
        Ok(stored.filter(|it| it.since == since).unwrap_or(Tally { since, ..Tally::default() }))
    }

    async fn keep_tally(&self, stack: &StackRecord, tally: &Tally) -> Result<()> {
        let (id, body) = (stack.id.to_string(), Value::from(serde_json::to_value(tally)?));
        Ok(self.store.documents().put(KIND, Document { owner: id.clone(), id, body }).await?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The death at which the operation is failed. `between` is what happens before each.
    fn failed_at(is_alone: bool, between: fn(&mut Tally)) -> Option<u32> {
        let mut tally = Tally::default();
        (1..20).find(|_| {
            between(&mut tally);
            tally = tally.clone().taken_over(Uuid::new_v4(), (3, 1), is_alone);
            tally.is_guilty()
        })
    }

    #[test]
    fn only_deaths_that_point_at_the_operation_fail_it() {
        assert_eq!(failed_at(true, |_| {}), Some(2));
        assert_eq!(failed_at(false, |_| {}), Some(3));
        assert_eq!(failed_at(false, |tally| tally.is_on_trial = false), Some(MOST_DEATHS));
        assert_eq!(failed_at(true, |tally| tally.is_left = true), None);
        assert_eq!(failed_at(true, |tally| tally.progress = (0, 0)), None);
    }
}
