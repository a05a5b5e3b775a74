//! The engine's calls that the command line makes for each of its commands.

use std::time::Duration;

use anyhow::Result;
use calor_engine::{
    Action, Change, Control, Forgotten, Goal, Marker, Message, OnFailure, Plan, Request,
    ResourceRecord, SavedPlan, StackRecord, Store,
};
use calor_model::{Address, Hook};
use calor_resources::scaling::{self, Verdict};

use crate::Harness;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(300);

/// A plan that was reviewed, to be applied later.
pub(crate) struct Saved {
    pub changes: Vec<Change>,
    plan: SavedPlan,
}

impl Harness {
    pub(crate) async fn plan_with(&self, request: Request, no_destroy: bool) -> Result<Plan> {
        let plan = self.plan(Request { no_destroy, ..request }).await?;
        plan.check()?;
        Ok(plan)
    }

    /// What the service would do for the request.
    pub(crate) async fn preview(&self, request: Request) -> Vec<Change> {
        let request = Request { heat_rules: true, defer_refusals: true, ..request };
        self.plan(request).await.map(|plan| plan.changes).unwrap_or_default()
    }

    pub(crate) async fn save_plan(&self, request: Request) -> Result<Saved> {
        let plan = self.plan(request.clone()).await?;
        Ok(Saved { plan: SavedPlan::new(request, &plan), changes: plan.changes })
    }

    pub(crate) async fn plan_saved(&self, saved: &Saved) -> Result<Plan> {
        let plan = self.plan(saved.plan.request(&self.key, self.stack().await?.as_ref())?).await?;
        saved.plan.admit(&plan)?;
        Ok(plan)
    }

    /// Nothing if a signal to this policy would be ignored.
    pub async fn resize_request(&self, policy: &str) -> Result<Option<Request>> {
        let records = self.records().await?;
        let policy = records.iter().find(|record| record.address.as_str() == policy);
        let Some((stack, policy)) = self.stack().await?.zip(policy) else { return Ok(None) };
        Ok(match scaling::weigh(&stack, &records, policy, jiff::Timestamp::MAX) {
            Ok(Verdict::Resize(resize)) => Some(Goal::Resize(resize).into()),
            _ => None,
        })
    }

    pub async fn relocate(&self, from: &Address, to: &Address) -> Result<()> {
        let store = self.engine()?.store;
        let lease = store.lock(&self.key, "move").await?;
        Ok(calor_engine::relocate(&*store, &*lease, &self.key, from, to).await?)
    }

    pub async fn import(&self, request: Request, at: &Address, id: &str) -> Result<()> {
        let engine = self.engine()?;
        let lease = engine.store.lock(&self.key, "import").await?;
        engine.import(&*lease, &self.key, request.goal, (at, id), &Control::default()).await?;
        Ok(())
    }

    pub async fn forget(&self, address: &Address) -> Result<Forgotten> {
        let engine = self.engine()?;
        let lease = engine.store.lock(&self.key, "forget").await?;
        Ok(engine.forget(&*lease, &self.key, address).await?)
    }

    pub async fn cancel(&self, stack: &StackRecord, rollback: bool) -> Result<()> {
        let is_update = stack.status.action == Action::Update && stack.good_revision.is_some();
        let then = OnFailure::roll_back_if(rollback && is_update);
        Ok(calor_engine::cancel(&self.store, stack, then).await?)
    }

    /// Clears the post-create hook of the resource, if one is named. Never returns.
    pub(crate) async fn keep_signalling<T>(&self, address: Option<&str>) -> T {
        let Some(address) = address else { return std::future::pending().await };
        loop {
            tokio::time::sleep(SIGNAL_INTERVAL).await;
            let message = Message::ClearHook { address: address.into(), hook: Hook::PostCreate };
            self.store.send(&self.key, message).await.ok();
        }
    }

    pub(crate) fn marker(&self, record: &ResourceRecord) -> String {
        Marker::new(&self.key.name, record).to_string()
    }
}
