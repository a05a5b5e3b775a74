//! Which stacks to list when a cloud is chosen: those that a command would find there by name.

use std::time::Duration;

use anyhow::{Context, Result};
use calor_engine::StackRecord;
use tokio::sync::OnceCell;

use crate::cloud::{Choice, StackLocation};
use crate::options::Options;
use crate::{refusal, render};

/// A list is wanted even while the cloud is down.
const PATIENCE: Duration = Duration::from_secs(5);

pub(crate) struct Listing {
    choice: Choice,
    pub(crate) location: StackLocation,
    project_id: OnceCell<String>,
}

impl Listing {
    /// None if neither options nor variables name a cloud.
    pub(crate) async fn chosen(options: &Options) -> Result<Option<Self>> {
        let Some(choice) = Choice::named(options)? else { return Ok(None) };
        let location = choice.location("").await?;
        Ok(Some(Self { choice, location, project_id: OnceCell::new() }))
    }

    /// A stack may spell the project otherwise, as the service's do, which have its id.
    pub(crate) async fn retain(&self, stacks: &mut Vec<StackRecord>) {
        stacks.retain(|stack| self.location.shares_region(stack));
        if stacks.iter().all(|stack| self.location.holds(stack)) {
            return;
        }
        let project_id = self.project_id.get_or_try_init(|| self.find_project_id(stacks)).await;
        let project_id = project_id.inspect_err(|error| {
            render::diagnostics::warn(format!(
                "any stacks that give this project by its id or another credential are left out: {}",
                refusal::explain(error)
            ))
        });
        let project_id = project_id.ok();
        stacks.retain(|stack| self.location.holds(stack) || project_id == Some(&stack.project_id));
    }

    async fn find_project_id(&self, stacks: &[StackRecord]) -> Result<String> {
        match stacks.iter().find(|stack| self.location.shares_project(stack)) {
            Some(stack) => Ok(stack.project_id.clone()),
            None => tokio::time::timeout(PATIENCE, self.choice.project_id())
                .await
                .context("Keystone did not answer in time")?,
        }
    }
}
