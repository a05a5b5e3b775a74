//! The list of replicas, in which each shows that it lives.

use std::time::Duration;

use calor_engine::Document;
use calor_model::Value;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::Service;
use crate::error::Result;

pub(super) const HEARTBEAT: Duration = Duration::from_secs(30);
/// How long a silent replica stays in the list.
const REPLICA_TTL: SignedDuration = SignedDuration::from_hours(24);
const REPLICA: &str = "replica";

#[derive(Serialize, Deserialize)]
pub(crate) struct Replica {
    pub id: Uuid,
    pub host: String,
    pub started: Timestamp,
    pub seen: Timestamp,
    pub interval_seconds: u64,
}

impl Replica {
    pub(crate) fn is_up(&self) -> bool {
        Timestamp::now().duration_since(self.seen).unsigned_abs() <= 2 * HEARTBEAT
    }
}

impl Service {
    pub(crate) async fn replicas(&self) -> Result<Vec<Replica>> {
        let documents = self.store.documents().list_sound(REPLICA, &self.cloud).await?;
        let read = |document: Document| serde_json::from_value(document.body.to_json()).ok();
        Ok(documents.into_iter().filter_map(read).collect())
    }

    pub(super) async fn beat(&self) -> Result<()> {
        let host = tokio::fs::read_to_string("/proc/sys/kernel/hostname").await.unwrap_or_default();
        let replica = Replica {
            id: self.replica,
            host: host.trim().to_owned(),
            started: self.started,
            seen: Timestamp::now(),
            interval_seconds: HEARTBEAT.as_secs(),
        };
        let (id, body) = (self.replica.to_string(), Value::from(serde_json::to_value(replica)?));
        Ok(self
            .store
            .documents()
            .put(REPLICA, Document { id, owner: self.cloud.clone(), body })
            .await?)
    }

    pub(super) async fn forget_silent_replicas(&self) -> Result<()> {
        let is_silent = |it: &&Replica| Timestamp::now().duration_since(it.seen) > REPLICA_TTL;
        for replica in self.replicas().await?.iter().filter(is_silent) {
            self.forget_replica(replica.id).await?;
        }
        Ok(())
    }

    pub(super) async fn forget_replica(&self, id: Uuid) -> Result<()> {
        Ok(self.store.documents().remove(REPLICA, &id.to_string()).await?)
    }
}
