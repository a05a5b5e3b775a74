//! A value that is fetched once, however many callers want it at the same time.

use futures_util::future::{BoxFuture, FutureExt, WeakShared};
use parking_lot::Mutex;

use crate::Error;

/// A failure goes to all who were waiting, and is then forgotten.
pub(crate) struct Memo<T>(Mutex<State<T>>);

struct State<T> {
    value: Option<T>,
    flight: Option<WeakShared<BoxFuture<'static, Result<T, Error>>>>,
}

impl<T> Default for Memo<T> {
    fn default() -> Self {
        Self(Mutex::new(State { value: None, flight: None }))
    }
}

impl<T: Clone> Memo<T> {
    pub(crate) fn peek(&self) -> Option<T> {
        self.0.lock().value.clone()
    }

    pub(crate) async fn get<F>(&self, fetch: impl FnOnce() -> F) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        self.get_if(|_| true, |_| fetch()).await
    }

    /// Fetches again if the value is no longer usable. `fetch` is given the old one.
    pub(crate) async fn get_if<F>(
        &self,
        is_usable: impl FnOnce(&T) -> bool,
        fetch: impl FnOnce(Option<T>) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = Result<T, Error>> + Send + 'static,
    {
        let flight = {
            let mut state = self.0.lock();
            if let Some(value) = state.value.as_ref().filter(|value| is_usable(value)) {
                return Ok(value.clone());
            }
            state.flight.as_ref().and_then(WeakShared::upgrade).unwrap_or_else(|| {
                let flight = fetch(state.value.clone()).boxed().shared();
                state.flight = flight.downgrade();
                flight
            })
        };
        let outcome = flight.clone().await;

        // Only the first waiter to wake records it: a later one might undo a newer fetch.
        let mut state = self.0.lock();
        if state.flight.as_ref().and_then(WeakShared::upgrade).is_some_and(|f| f.ptr_eq(&flight)) {
            state.flight = None;
            state.value = outcome.clone().ok();
        }
        outcome
    }
}
