//! Moves a server's guest to calor's present address.
//!
//! The guest finds its new URL in the metadata at the old one. That URL has the number of the move,
//! so a call to it shows that the guest has followed, whatever proxies lie between.

use std::time::Duration;

use calor_core::guest::EndpointKey;
use calor_core::{Failure, Job, ResourceRecord};
use calor_model::Value;
use jiff::Timestamp;

use super::Guests;
use super::call::Call;
use super::reach::{ADDRESS, CA, Reach};
use super::server::{HAS_CA, TRANSPORT, is_server};
use crate::cloud::Text;

/// The address that the guest is not yet known to have left.
pub(super) const MOVING_FROM: &str = "moving_from";
/// How often the guest has been told to move. If ever, its user data is out of date.
pub(crate) const MOVES: &str = "moves";

/// Twice what the slowest of guests takes between polls, with time to apply what it has read.
const LONGEST_MOVE: Duration = Duration::from_secs(180);

impl Guests {
    /// See [`calor_core::ResourceType::outdated`].
    pub(crate) fn move_of(&self, server: &ResourceRecord) -> Option<(&'static str, String)> {
        let (callbacks, data) = (&self.callbacks, &server.data);
        let from = data[MOVING_FROM].text().or(data[ADDRESS].text()).filter(|_| is_server(data))?;
        let to = callbacks.callback.as_ref().filter(|_| !callbacks.simulated)?;
        let is_due = !data[MOVING_FROM].is_null()
            || (callbacks.moves_guests && Reach::noted(data) != callbacks.reach(true));
        let why = format!("its guest moves from {from}, and will report {}", to.destination());
        is_due.then_some((TRANSPORT, why))
    }

    /// Where a guest that polls calor is to call from now on. `None` stands for Swift.
    pub(super) async fn settle_reach(
        &self,
        job: &Job,
        reader: &EndpointKey,
        polls_calor: bool,
    ) -> Result<Option<Reach>, Failure> {
        let (callbacks, before) = (&self.callbacks, Reach::noted(&job.record().data));
        let is_moving = callbacks.moves_guests || !job.data(MOVING_FROM).is_null();
        if before.is_some() && !is_moving {
            return Ok(before.filter(|_| polls_calor));
        }
        let known = [job.data(HAS_CA), job.record().data[CA].clone()];
        let has_ca = (callbacks.trust.as_ref())
            .is_some_and(|trust| known.iter().any(|ca| ca.str() == trust.fingerprint));
        let can_check = has_ca
            || (callbacks.trust.is_some()
                && Call::last(&*job.signal_store()?, reader)
                    .await?
                    .is_some_and(|it| it.is_agent()));
        let reach = callbacks.reach(can_check).filter(|_| polls_calor);
        let Some(before) = before else { return Ok(reach) };
        if reach.is_some() && callbacks.trust.is_some() && !can_check {
            job.note("its guest stays on plain HTTP: only a newer `calor-agent` can move to TLS");
        }
        if Some(&before) != reach.as_ref() {
            job.set_data(MOVES, job.record().data[MOVES].as_i64().unwrap_or_default() + 1);
            if job.data(MOVING_FROM).is_null() {
                job.set_data(MOVING_FROM, before.address);
            }
        }
        Ok(reach)
    }

    /// Waits until the guest has followed. The new URL must have been published.
    pub(super) async fn await_move(&self, job: &Job, reader: &EndpointKey) -> Result<(), Failure> {
        let (signal_store, since) = (job.signal_store()?, Timestamp::now());
        let listener = signal_store.notifier().listen(&reader.status_topic());
        job.save().await?;
        let notes = Value::map([ADDRESS, CA].map(|key| (key, job.data(key))));
        let (reach, from) = (Reach::noted(&notes), job.data(MOVING_FROM));
        let has_followed = |call: Call| match reach {
            Some(_) => call.moves() == job.data(MOVES).as_i64(),
            // Nobody sees it call Swift, so it is enough that it has read where to.
            None => call.time >= since,
        };
        let awaited = format!("its guest to call {}, and to follow from there", from.str());
        job.waiting_for(&awaited);
        let followed = async {
            while !Call::last(&*signal_store, reader).await?.is_some_and(has_followed) {
                listener.notified().await;
            }
            Ok(())
        };
        let by_hand = reach.as_ref().map(|it| {
            let address = format!("{}{}", it.address, it.fragment());
            format!(
                "if that leads here no more, run `calor-agent --move-to '{address}'` in the guest"
            )
        });
        let aside = by_hand.as_ref().map(|it| format!("; {it}")).unwrap_or_default();
        job.note(&format!("waiting for {awaited}{aside}"));
        tokio::time::timeout(LONGEST_MOVE, followed).await.unwrap_or_else(|_| {
            Err(Failure::new(format!("its guest has not moved from {}", from.str()))
                .with_hint(by_hand))
        })
    }
}
