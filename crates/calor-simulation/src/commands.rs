//! The engine's calls that the command line makes for each of its commands.

use std::time::Duration;

use anyhow::{Result, ensure};
use calor_engine::{
    Action, Change, Control, Goal, Marker, Message, Plan, Request, ResourceRecord, StackRecord,
    Store, Visit,
};
use calor_model::{Address, Hook};
use calor_resources::scaling::{self, Verdict};

use crate::Harness;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(300);

/// A plan that was reviewed, to be applied later.
pub(crate) struct Saved {
    pub changes: Vec<Change>,
    request: Request,
    serial: u64,
}

impl Harness {
    pub(crate) async fn plan_with(&self, request: Request, no_destroy: bool) -> Result<Plan> {
        let keep_moved = matches!(request.goal, Goal::Stored);
        let plan = self.plan(Request { keep_moved, ..request }).await?;
        ensure!(!(no_destroy && plan.changes.iter().any(Change::destroys)), "it would destroy");
        Ok(plan)
    }

    /// What the service would do for the request.
    pub(crate) async fn preview(&self, request: Request) -> Vec<Change> {
        let request = Request { allow_twin: true, defer_refusals: true, ..request };
        self.plan(request).await.map(|plan| plan.changes).unwrap_or_default()
    }

    pub(crate) async fn save_plan(&self, request: Request) -> Result<Saved> {
        let Plan { changes, serial, .. } = self.plan(request.clone()).await?;
        Ok(Saved { changes, request, serial })
    }

    pub(crate) async fn plan_saved(&self, saved: &Saved) -> Result<Plan> {
        let plan = self.plan(saved.request.clone()).await?;
        ensure!(plan.serial == saved.serial, "it is stale");
        let is_reviewed = |new: &Change| {
            saved.changes.iter().any(|it| it.address == new.address && it.destroys())
        };
        ensure!(plan.changes.iter().filter(|it| it.destroys()).all(is_reviewed), "it does more");
        Ok(plan)
    }

    pub(crate) fn resume_request(&self) -> Request {
        Request::default()
    }

    /// Nothing if a signal to this policy would be ignored.
    pub(crate) async fn resize_request(&self, policy: &str) -> Result<Option<Request>> {
        let records = self.records().await?;
        let policy = records.iter().find(|record| record.address.as_str() == policy);
        let Some((stack, policy)) = self.stack().await?.zip(policy) else { return Ok(None) };
        Ok(match scaling::weigh(&stack, &records, policy, jiff::Timestamp::MAX) {
            Ok(Verdict::Resize(resize)) => {
                Some(Request { resize: Some(resize), ..Request::default() })
            }
            _ => None,
        })
    }

    /// The id of a snapshot, and what restores it.
    pub(crate) async fn restore_request(
        &self,
        stack: &StackRecord,
    ) -> Result<Option<(String, Request)>> {
        let documents = self.store.documents().list("snapshot", &stack.id.to_string()).await?;
        let Some(document) = documents.first() else { return Ok(None) };
        let snapshot: serde_json::Value =
            serde_json::from_str(document.body["snapshot"].as_str().unwrap_or_default())?;
        let goal = Goal::Revision(snapshot["revision"].as_u64().unwrap_or_default() as u32);
        let visit = Some(Visit::Restore(document.id.parse()?));
        Ok(Some((
            document.id.clone(),
            Request { goal, visit, refresh: true, ..Request::default() },
        )))
    }

    pub(crate) async fn relocate(&self, from: &Address, to: &Address) -> Result<()> {
        let store = self.engine()?.store;
        let lease = store.lock(&self.key, "move").await?;
        Ok(calor_engine::relocate(&*store, &*lease, &self.key, from, to).await?)
    }

    pub(crate) async fn import(&self, request: Request, at: &Address, id: &str) -> Result<()> {
        let engine = self.engine()?;
        let lease = engine.store.lock(&self.key, "import").await?;
        engine.import(&*lease, &self.key, request.goal, (at, id), &Control::default()).await?;
        Ok(())
    }

    pub(crate) async fn forget(&self, address: &Address) -> Result<()> {
        let store = self.engine()?.store;
        let lease = store.lock(&self.key, "forget").await?;
        calor_engine::forget(&*store, &*lease, &self.key, address).await?;
        Ok(())
    }

    pub(crate) async fn cancel(&self, stack: &StackRecord, rollback: bool) -> Result<()> {
        let is_update = stack.status.action == Action::Update && stack.good_revision.is_some();
        Ok(self.store.send(&self.key, Message::Cancel { rollback: rollback && is_update }).await?)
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
