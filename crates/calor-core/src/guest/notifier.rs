use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Wakes those in this process who wait on a topic. A notification is only a hint to read the store
/// again, so a store may pass on what it hears from other processes however it likes.
#[derive(Clone, Default)]
pub struct Notifier(Arc<Mutex<HashMap<String, Vec<Arc<Notify>>>>>);

/// Listen first and read second, and no change is missed.
pub struct Listener {
    notifier: Notifier,
    topics: Vec<String>,
    waiter: Arc<Notify>,
}

impl Notifier {
    pub fn listen(&self, topic: &str) -> Listener {
        let mut listener =
            Listener { notifier: self.clone(), topics: Vec::new(), waiter: Arc::default() };
        listener.add(topic);
        listener
    }

    pub fn notify<'a>(&self, topics: impl IntoIterator<Item = &'a str>) {
        let listeners = self.0.lock();
        let waiters = topics.into_iter().filter_map(|topic| listeners.get(topic)).flatten();
        waiters.for_each(|waiter| waiter.notify_one());
    }

    /// For when some notifications may have been lost.
    pub fn notify_all(&self) {
        self.0.lock().values().flatten().for_each(|waiter| waiter.notify_one());
    }
}

impl Listener {
    /// Listens for one more topic.
    pub fn add(&mut self, topic: &str) {
        if !self.topics.iter().any(|known| known == topic) {
            self.topics.push(topic.to_owned());
            self.notifier.0.lock().entry(topic.to_owned()).or_default().push(self.waiter.clone());
        }
    }

    /// Waits until a topic has been notified since the last call. Dropping the call loses nothing.
    pub async fn notified(&self) {
        self.waiter.notified().await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut listeners = self.notifier.0.lock();
        for topic in &self.topics {
            let Some(waiters) = listeners.get_mut(topic) else { continue };
            waiters.retain(|waiter| !Arc::ptr_eq(waiter, &self.waiter));
            if waiters.is_empty() {
                listeners.remove(topic);
            }
        }
    }
}
