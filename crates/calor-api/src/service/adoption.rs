//! Makes a stack of resources that exist. It is one commit, so there is nothing to resume.

use std::sync::Arc;

use calor_engine::{ForeignResource, ForeignStack, ForeignStatus, StackId, StackKey};
use uuid::Uuid;

use super::{Caller, Service, StackMetadata, exists};
use crate::error::Result;

impl Service {
    pub(crate) async fn adopt(
        self: &Arc<Self>,
        caller: &Caller,
        key: &StackKey,
        source: Arc<str>,
        resources: Vec<ForeignResource>,
        metadata: StackMetadata,
    ) -> Result<StackId> {
        self.admit(caller, key, None).await?;
        let lease =
            self.take_lease(key, |stack| stack.map_or(Ok(()), |_| Err(exists(&key.name)))).await?;
        let (id, handover) =
            (StackId(Uuid::new_v4()), self.begin_handover(caller, key, None, None, false).await?);
        let foreign = ForeignStack {
            id,
            project_id: caller.project_id.clone(),
            state: ForeignStatus::adopted("Stack ADOPT completed successfully"),
            settings: handover.recorded_in(metadata).settings(None)?,
            source,
            resources,
        };
        let engine = self.engine(&key.project, Some(&caller.session));
        let adopt = async {
            let (batch, _) = engine.prepare_adoption(key, foreign).await?;
            let types = batch.records.iter().flat_map(|it| [&*it.type_name, &*it.implementation]);
            self.settings.policy.require_types(caller, types)?;
            lease.commit(batch).await?;
            Ok(id)
        };
        let adopted = adopt.await;
        self.end_handover(handover, caller, &adopted);
        adopted
    }
}
