//! Makes a stack of resources that exist. It is one commit, so there is nothing to resume.

use calor_engine::{ForeignResource, ForeignStack, ForeignStatus, StackId, StackKey};
use uuid::Uuid;

use super::{Caller, Service, StackMetadata, exists};
use crate::error::Result;

impl Service {
    pub(crate) async fn adopt(
        &self,
        caller: &Caller,
        key: &StackKey,
        source: std::sync::Arc<str>,
        resources: Vec<ForeignResource>,
        metadata: StackMetadata,
    ) -> Result<StackId> {
        self.admit(caller, key, None).await?;
        let lease =
            self.take_lease(key, |stack| stack.map_or(Ok(()), |_| Err(exists(&key.name)))).await?;
        let (id, delegation) = (StackId(Uuid::new_v4()), self.keystone.delegate(caller).await?);
        let foreign = ForeignStack {
            id,
            project_id: caller.project_id.clone(),
            state: ForeignStatus::adopted("Stack ADOPT completed successfully"),
            settings: StackMetadata { delegation: Some(delegation.clone()), ..metadata }
                .settings(None)?,
            source,
            resources,
        };
        match self.engine(Some(&caller.session)).prepare_adoption(key, foreign).await {
            Ok((batch, _)) => Ok(lease.commit(batch).await.map(|()| id)?),
            Err(error) => {
                self.keystone.revoke(&delegation, Some(&caller.session)).await;
                Err(error.into())
            }
        }
    }
}
