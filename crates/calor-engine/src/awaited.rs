//! What each step is waiting for, and which waits have lasted long enough to be told.

use std::collections::BTreeMap;
use std::time::Duration;

use calor_core::RecordId;
use parking_lot::Mutex;
use tokio::time::Instant;

const LONG_WAIT: Duration = Duration::from_secs(30);
/// Waits that began close together are told together.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(crate) struct Awaited(Mutex<BTreeMap<RecordId, Wait>>);

struct Wait {
    what: String,
    /// The refusal or outage that is being waited out.
    cause: Option<String>,
    due: Instant,
    told: Option<String>,
}

impl Awaited {
    pub(crate) fn set(&self, id: RecordId, what: String) {
        let (mut waits, due) = (self.0.lock(), Instant::now() + LONG_WAIT);
        match waits.get_mut(&id) {
            Some(wait) if wait.what == what => {}
            // While a refusal lasts it is one wait, whatever the step turns to meanwhile.
            Some(wait) if wait.cause.is_some() => wait.what = what,
            Some(wait) => (wait.what, wait.due) = (what, due),
            None => _ = waits.insert(id, Wait { what, cause: None, due, told: None }),
        }
    }

    pub(crate) fn set_cause(&self, id: RecordId, cause: Option<String>) {
        if let Some(wait) = self.0.lock().get_mut(&id) {
            wait.cause = cause;
        }
    }

    pub(crate) fn end(&self, id: RecordId) {
        self.0.lock().remove(&id);
    }

    /// What follows "waiting for".
    pub(crate) fn text(&self, id: RecordId) -> Option<String> {
        self.0.lock().get(&id).map(Wait::text)
    }

    /// Tells each long wait once, and again at most every half minute if there is news. Never returns.
    pub(crate) async fn tell_long_ones<T>(&self, tell: impl Fn(RecordId, String)) -> T {
        loop {
            let now = Instant::now();
            // A wait that begins during the pause is due after it.
            let (mut next, mut news) = (now + LONG_WAIT, Vec::new());
            for (id, wait) in self.0.lock().iter_mut() {
                if wait.due <= now {
                    let text = wait.text();
                    if wait.told.replace(text.clone()).as_ref() != Some(&text) {
                        news.push((*id, text));
                    }
                    wait.due = now + LONG_WAIT;
                }
                next = next.min(wait.due);
            }
            news.into_iter().for_each(|(id, text)| tell(id, text));
            tokio::time::sleep_until(next.max(now + SHORTEST_PAUSE)).await;
        }
    }
}

impl Wait {
    fn text(&self) -> String {
        match &self.cause {
            Some(cause) => format!("{}, after: {cause}", self.what),
            None => self.what.clone(),
        }
    }
}
