//! Sends creates that are ready together as one bulk call.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use http::Method;
use serde_json::{Value, json};
use tokio::sync::{Mutex, MutexGuard};
use tokio::time::Instant;

use super::Keyed;
use super::gather::{Gathering, Round};
use crate::{Collection, Error, Session};

/// How long the first of a batch waits for others.
pub(super) const LINGER: Duration = Duration::from_millis(10);

/// By collection and parent.
pub(crate) type Batches = Keyed<(Collection, Option<String>), Batcher>;

/// What was made, by seat. A caller whose seat is missing must send its own request.
type Outcome = Result<Arc<BTreeMap<usize, Value>>, Error>;

#[derive(Default)]
pub(crate) struct Batcher {
    gathering: Gathering<Value, Outcome>,
    turn: Mutex<()>,
}

impl Batcher {
    /// Concurrent changes under one parent have drawn false conflicts from Neutron.
    async fn take_turn(&self, collection: &Collection) -> Option<MutexGuard<'_, ()>> {
        collection.bulk?.parent?;
        Some(self.turn.lock().await)
    }
}

impl Session {
    /// Creates an item and returns it.
    ///
    /// Where the collection has [`Bulk`](crate::Bulk), concurrent calls go out as one. If that is
    /// refused, nothing was made and each goes alone, so that the error reaches the right caller.
    /// Any other failure, an unknown outcome among them, is returned to each.
    pub async fn create(&self, collection: &Collection, item: Value) -> Result<Value, Error> {
        let Some(bulk) = collection.bulk else { return self.create_alone(collection, &item).await };
        let parent = bulk.parent.map(|field| item[field].to_string());
        let batcher = self.connection.batches.transient_entry((*collection, parent));
        let item = Arc::new(item);
        let serve = |round| self.clone().create_together(*collection, Arc::clone(&batcher), round);
        let due = Instant::now() + LINGER;
        let (seat, outcome) = batcher.gathering.join(&item, due, bulk.chunk, serve).await;
        if let Some(created) = outcome?.get(&seat) {
            return Ok(created.clone());
        }
        let _turn = batcher.take_turn(collection).await;
        self.create_alone(collection, &item).await
    }

    async fn create_together(
        self,
        collection: Collection,
        batcher: Arc<Batcher>,
        round: Arc<Round<Value>>,
    ) -> Outcome {
        round.due().await;
        let _turn = batcher.take_turn(&collection).await;
        let members = round.close();
        if members.len() < 2 {
            return Ok(Arc::default());
        }
        let items: Vec<&Value> = members.iter().map(|(_, item)| &**item).collect();
        let request =
            self.request_in(Method::POST, &collection, &[]).body(json!({collection.plural: items}));
        let reply = match request.send().await {
            Err(error) if error.is_refusal() => return Ok(Arc::default()),
            outcome => outcome?,
        };
        match reply.field(collection.plural)? {
            Value::Array(created) if created.len() == members.len() => {
                Ok(Arc::new(members.iter().map(|(seat, _)| *seat).zip(created).collect()))
            }
            _ => Err(reply.unreadable(&format!(
                "does not have {} {}",
                members.len(),
                collection.plural
            ))),
        }
    }
}
