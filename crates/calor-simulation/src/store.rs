//! A store whose commits take time and pass through the stored form, as a real one's do.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use async_trait::async_trait;
use calor_engine::{Batch, Doubt, Fence, Lease, Message, ResourceRecord, StoreError};

use crate::Recovery;

const HALF_A_COMMIT: Duration = Duration::from_millis(1);

pub(crate) struct SlowLease {
    pub inner: Box<dyn Lease>,
    pub recovery: Recovery,
    pub commits: Arc<AtomicUsize>,
}

#[async_trait]
impl Lease for SlowLease {
    async fn commit(&self, mut batch: Batch) -> Result<(), StoreError> {
        for record in &mut batch.records {
            let mut stored: ResourceRecord = serde_json::to_string(record)
                .and_then(|text| serde_json::from_str(&text))
                .map_err(|error| StoreError::Backend {
                    action: "store a record".into(),
                    source: error.into(),
                })?;
            if self.recovery == Recovery::IgnoringMarkers {
                stored.doubt = Doubt::None;
            }
            *record = Arc::new(stored);
        }
        // A crash can come before the commit, or after it and before anyone hears of it.
        tokio::time::sleep(HALF_A_COMMIT).await;
        self.inner.commit(batch).await?;
        self.commits.fetch_add(1, Ordering::Relaxed);
        tokio::time::sleep(HALF_A_COMMIT).await;
        Ok(())
    }

    async fn receive(&self) -> Result<Message, StoreError> {
        self.inner.receive().await
    }

    fn fence(&self) -> Option<Fence> {
        self.inner.fence()
    }
}
