use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

/// Wakes those in this process who wait for mail. A ring is only a hint to read the store again,
/// so a store may pass on what it hears from other processes however it likes.
#[derive(Clone, Default)]
pub struct Bells(Arc<Mutex<HashMap<String, Vec<Arc<Notify>>>>>);

/// Listen first and read second, and no change is missed.
pub struct Listener {
    bells: Bells,
    topics: Vec<String>,
    bell: Arc<Notify>,
}

impl Bells {
    pub fn listen(&self, topic: &str) -> Listener {
        let mut listener =
            Listener { bells: self.clone(), topics: Vec::new(), bell: Arc::default() };
        listener.add(topic);
        listener
    }

    pub fn ring<'a>(&self, topics: impl IntoIterator<Item = &'a str>) {
        let listeners = self.0.lock();
        let bells = topics.into_iter().filter_map(|topic| listeners.get(topic)).flatten();
        bells.for_each(|bell| bell.notify_one());
    }

    /// For when some rings may have been lost.
    pub fn ring_all(&self) {
        self.0.lock().values().flatten().for_each(|bell| bell.notify_one());
    }
}

impl Listener {
    /// Listens for one more topic.
    pub fn add(&mut self, topic: &str) {
        if !self.topics.iter().any(|known| known == topic) {
            self.topics.push(topic.to_owned());
            self.bells.0.lock().entry(topic.to_owned()).or_default().push(self.bell.clone());
        }
    }

    /// Waits until a bell has rung since the last call. Dropping the call loses no ring.
    pub async fn rung(&self) {
        self.bell.notified().await;
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut listeners = self.bells.0.lock();
        for topic in &self.topics {
            let Some(bells) = listeners.get_mut(topic) else { continue };
            bells.retain(|bell| !Arc::ptr_eq(bell, &self.bell));
            if bells.is_empty() {
                listeners.remove(topic);
            }
        }
    }
}
