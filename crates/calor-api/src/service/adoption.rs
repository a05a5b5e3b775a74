//! Makes a stack of resources that exist. It is one commit, so there is nothing to resume.

use calor_engine::{ForeignResource, ForeignStack, StackId, StackKey, Standing};
use uuid::Uuid;

use super::{Caller, Notes, Service, exists};
use crate::fault::Result;

impl Service {
    pub(crate) async fn adopt(
        &self,
        caller: &Caller,
        key: &StackKey,
        source: std::sync::Arc<str>,
        resources: Vec<ForeignResource>,
        notes: Notes,
    ) -> Result<StackId> {
        self.admit(caller, key, None).await?;
        let lease =
            self.take_lease(key, |stack| stack.map_or(Ok(()), |_| Err(exists(&key.name)))).await?;
        let (id, delegation) = (StackId(Uuid::new_v4()), self.keystone.delegate(caller).await?);
        let foreign = ForeignStack {
            id,
            project_id: caller.project_id.clone(),
            standing: Standing::adopted("Stack ADOPT completed successfully"),
            settings: Notes { delegation: Some(delegation.clone()), ..notes }.settings(None)?,
            source,
            resources,
        };
        match self.engine(Some(&caller.session)).prepare_take_over(key, foreign).await {
            Ok((batch, _)) => Ok(lease.commit(batch).await.map(|()| id)?),
            Err(error) => {
                self.keystone.revoke(&delegation, Some(&caller.session)).await;
                Err(error.into())
            }
        }
    }
}
