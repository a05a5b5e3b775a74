//! What another front than Heat's API, in the same process, needs to let a caller in and read.

use std::sync::Arc;

use calor_engine::{Engine, StackRecord};
use calor_openstack::{Credentials, Scope};
use secrecy::SecretString;

use super::identity::refusal;
use super::{Caller, Service, Settings, StackMetadata};
use crate::error::Result;

impl Service {
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// It reads records and templates, of every project, and no cloud.
    pub fn offline_engine(&self) -> Engine {
        self.reading_engine("", None)
    }

    /// Asks Keystone for a token. The credentials are not kept.
    pub async fn token_for(&self, credentials: Credentials, scope: Scope) -> Result<SecretString> {
        self.keystone.session(credentials, scope).token().await.map_err(refusal)
    }

    pub async fn caller(&self, token: Option<&str>) -> Result<Arc<Caller>> {
        self.keystone.authenticate(token).await
    }

    /// The stacks in the caller's reach, but for those with a hidden tag.
    pub async fn listed_for(&self, caller: &Caller) -> Result<Vec<StackRecord>> {
        self.settings.policy.require(caller, "stacks:index")?;
        let mut stacks = self.stacks_in_reach(caller).await?;
        let hidden = &self.settings.hidden_tags;
        stacks
            .retain(|stack| !StackMetadata::of(stack).tags.iter().any(|tag| hidden.contains(tag)));
        Ok(stacks)
    }

    /// The stack with this id, unless it is nested or out of the caller's reach.
    pub async fn top_stack(&self, caller: &Caller, id: &str) -> Result<Option<StackRecord>> {
        self.settings.policy.require(caller, "stacks:show")?;
        let stack = self.stack_by_id(caller, id).await?.filter(|stack| stack.module.is_none());
        Ok(stack.map(|stack| Arc::unwrap_or_clone(stack.top)))
    }
}
