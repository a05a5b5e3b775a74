//! How many requests one service gets at once: more while it is quick, half when it pushes back.

use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::Semaphore;
use tokio::time::Instant;

const FIRST_LIMIT: usize = 16;
const HIGHEST_LIMIT: usize = 128;
/// Slower replies mean that requests queue at the service, where more of them would not help.
const QUICK: Duration = Duration::from_secs(1);

pub(crate) struct Throttle {
    slots: Semaphore,
    state: Mutex<State>,
}

struct State {
    limit: usize,
    /// Slots in use that must not be given back, because the limit has fallen.
    excess: usize,
    /// How often the limit has fallen. Requests that were in flight together lower it only once.
    cuts: u64,
    quick_replies: usize,
    paused_until: Option<Instant>,
}

impl Default for Throttle {
    fn default() -> Self {
        let state =
            State { limit: FIRST_LIMIT, excess: 0, cuts: 0, quick_replies: 0, paused_until: None };
        Self { slots: Semaphore::new(FIRST_LIMIT), state: Mutex::new(state) }
    }
}

impl Throttle {
    /// Waits, in order of arrival, for a slot and for the end of any pause.
    pub(crate) async fn admit(&self) -> Slot<'_> {
        // The semaphore is never closed.
        if let Ok(permit) = self.slots.acquire().await {
            permit.forget();
        }
        let mut slot = Slot { throttle: self, cuts: 0, started: Instant::now() };
        loop {
            let paused_until = {
                let state = self.state.lock();
                (slot.cuts, slot.started) = (state.cuts, Instant::now());
                state.paused_until.filter(|until| *until > slot.started)
            };
            match paused_until {
                Some(until) => tokio::time::sleep_until(until).await,
                None => return slot,
            }
        }
    }
}

pub(crate) struct Slot<'a> {
    throttle: &'a Throttle,
    cuts: u64,
    started: Instant,
}

impl Slot<'_> {
    /// The limit doubles with each round of quick replies until the service first pushes back,
    /// and from then on grows by one a round.
    pub(crate) fn served(self) {
        let mut state = self.throttle.state.lock();
        let is_full = self.throttle.slots.available_permits() == 0 && state.excess == 0;
        if is_full && state.limit < HIGHEST_LIMIT && self.started.elapsed() < QUICK {
            state.quick_replies += 1;
            if state.cuts == 0 || state.quick_replies >= state.limit {
                state.quick_replies = 0;
                state.limit += 1;
                self.throttle.slots.add_permits(1);
            }
        }
    }

    /// Halves the limit, and holds back every request to the service for `pause`.
    pub(crate) fn pushed_back(self, pause: Duration) {
        let mut state = self.throttle.state.lock();
        state.paused_until = state.paused_until.max(Some(Instant::now() + pause));
        if state.cuts == self.cuts {
            let cut = state.limit / 2;
            state.cuts += 1;
            state.limit -= cut;
            state.quick_replies = 0;
            state.excess += cut - self.throttle.slots.forget_permits(cut);
        }
    }
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        let mut state = self.throttle.state.lock();
        match state.excess.checked_sub(1) {
            Some(excess) => state.excess = excess,
            None => self.throttle.slots.add_permits(1),
        }
    }
}
