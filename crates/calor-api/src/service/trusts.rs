//! Deletes the trusts that a stack no longer needs, even if the replica that knew of them has died.
//!
//! An operation's start leaves a note of the trusts that it may make useless. It goes once they
//! are dealt with. Keystone's own list is no guide, as other services may share this one's user.

use std::sync::Arc;

use calor_engine::{Action, Document, Phase, StackId, StackKey, StackQuery, StackRecord};
use calor_model::Value;
use calor_openstack::Session;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::delegation::Delegation;
use super::supervision::Run;
use super::{Service, StackMetadata};
use crate::error::Result;

const PENDING_REVOCATION: &str = "trust_reminder";

/// How long a note is left to the replica that wrote it.
const GRACE: SignedDuration = SignedDuration::from_secs(30);

/// It is filed under the id of the operation's trust.
#[derive(Serialize, Deserialize)]
struct PendingRevocation {
    key: StackKey,
    /// None if the operation creates it.
    stack: Option<StackId>,
    /// The id of the trust that the stack had before.
    before: Option<String>,
    time: Timestamp,
}

impl Service {
    /// Launches an operation on its new delegation, and deletes whichever trust that makes useless.
    pub(super) async fn launch_replacing(
        self: &Arc<Self>,
        before: Option<Delegation>,
        run: Run,
    ) -> Result<StackId> {
        let (new, caller) = (run.metadata.delegation.clone(), run.caller.clone());
        // A deletion's own trust is dealt with when it ends.
        let is_deletion = run.plan.action == Action::Delete;
        let pending = PendingRevocation {
            key: run.plan.key.clone(),
            stack: run.plan.stack.as_ref().map(|stack| stack.id),
            before: trust_id(&before).map(str::to_owned),
            time: Timestamp::now(),
        };
        let (started, recorded) =
            tokio::join!(self.launch(run), self.record_pending(&new, &pending));
        let service = self.clone();
        let spent = match &started {
            Ok(_) => before.clone(),
            Err(error) if error.status.is_client_error() => new.clone(),
            // The start may yet have been recorded.
            Err(_) if recorded.is_ok() => return started,
            Err(_) => {
                tokio::spawn(async move {
                    while service.record_pending(&new, &pending).await.is_err() {
                        tokio::time::sleep(GRACE.unsigned_abs()).await;
                    }
                });
                return started;
            }
        };
        tokio::spawn(async move {
            if let Some(spent) = spent.filter(|_| before != new) {
                service.keystone.revoke(&spent, caller.as_ref()).await;
            }
            if !is_deletion {
                service.forget_pending(&new).await;
            }
        });
        started
    }

    /// Deletes a deleted stack's trust.
    pub(super) async fn revoke_last(&self, stack: &StackRecord, caller: Option<&Session>) {
        let Some(delegation) = StackMetadata::of(stack).delegation else { return };
        self.keystone.revoke(&delegation, caller).await;
        self.forget_pending(&Some(delegation)).await;
    }

    pub(super) async fn revoke_forgotten_trusts(&self) -> Result<()> {
        for Document { id, body, .. } in
            self.store.documents().list(PENDING_REVOCATION, &self.cloud).await?
        {
            let PendingRevocation { key, stack, before, time } =
                serde_json::from_value(body.to_json())?;
            let is_running = |stack: &StackRecord| stack.status.phase == Phase::InProgress;
            if !self.serves(&key)
                || Timestamp::now().duration_since(time) < GRACE
                || self.store.stack(&key).await?.as_ref().is_some_and(is_running)
            {
                continue;
            }
            // Whoever is starting the operation holds the stack.
            let Some(lease) = self.take_if_free(&key).await? else { continue };
            let present = match stack {
                Some(StackId(stack)) => {
                    let mut found = self.select(StackQuery::Id(stack)).await?.into_iter();
                    found.find(|found| found.id.0 == stack)
                }
                None => self.store.stack(&key).await?,
            };
            drop(lease);
            // Without the key there is no telling which trust is in use.
            if present.as_ref().is_some_and(|stack| !stack.settings.is_known()) {
                continue;
            }
            let in_use = present.as_ref().and_then(|stack| StackMetadata::of(stack).delegation);
            for trust in before.into_iter().chain([id.clone()]).map(Delegation::Trust) {
                if in_use.as_ref() != Some(&trust) {
                    self.keystone.revoke(&trust, None).await;
                }
            }
            if let Some(stack) = present.filter(StackRecord::is_deleted) {
                self.revoke_last(&stack, None).await;
            }
            self.store.documents().remove(PENDING_REVOCATION, &id).await?;
        }
        Ok(())
    }

    async fn record_pending(
        &self,
        delegation: &Option<Delegation>,
        pending: &PendingRevocation,
    ) -> Result<()> {
        let Some(id) = trust_id(delegation) else { return Ok(()) };
        let (owner, body) = (self.cloud.clone(), Value::from(serde_json::to_value(pending)?));
        Ok(self
            .store
            .documents()
            .put(PENDING_REVOCATION, Document { id: id.to_owned(), owner, body })
            .await?)
    }

    /// One that stays is only acted on twice.
    async fn forget_pending(&self, delegation: &Option<Delegation>) {
        if let Some(id) = trust_id(delegation) {
            self.store.documents().remove(PENDING_REVOCATION, id).await.ok();
        }
    }
}

fn trust_id(delegation: &Option<Delegation>) -> Option<&str> {
    match delegation {
        Some(Delegation::Trust(id)) => Some(id),
        _ => None,
    }
}
