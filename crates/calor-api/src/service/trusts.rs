//! Deletes the trusts that a stack no longer needs, even if the replica that knew of them has died.
//!
//! Before a trust is made, a note says which marker it will bear and which trust it will make useless.
//! The note goes once both are dealt with. Other services may share this one's user, so a trust that
//! no note names is never touched.

use std::sync::Arc;

use calor_engine::{Document, Phase, StackId, StackKey, StackQuery, StackRecord};
use calor_model::Value;
use calor_openstack::Session;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::delegation::Delegation;
use super::{Authentication, Caller, Service, StackMetadata};
use crate::error::Result;

const PENDING_REVOCATION: &str = "trust_reminder";

/// How long a note is left to the replica that wrote it.
const GRACE: SignedDuration = SignedDuration::from_secs(30);

#[derive(Serialize, Deserialize)]
struct PendingRevocation {
    key: StackKey,
    /// None if the operation creates it.
    stack: Option<StackId>,
    /// The id of the trust that the stack had before.
    before: Option<String>,
    time: Timestamp,
    /// It is filed under the new trust's marker, and not under its id.
    #[serde(default)]
    is_marked: bool,
}

/// A delegation that is about to be recorded with its stack, in the place of another.
pub(super) struct Handover {
    pub delegation: Delegation,
    before: Option<Delegation>,
    /// None if it is for maintenance to settle, or there is none.
    pub note: Option<String>,
}

impl Service {
    /// An administrator works on another project's stack with the trust that it has.
    pub(super) async fn begin_handover(
        &self,
        caller: &Caller,
        key: &StackKey,
        stack: Option<&StackRecord>,
    ) -> Result<Handover> {
        let before = stack.and_then(|stack| StackMetadata::of(stack).delegation);
        let is_foreign = stack.is_some_and(|stack| stack.project_id != caller.project_id);
        let kept = before.clone().filter(|_| is_foreign);
        if self.settings.authentication == Authentication::None {
            return Ok(Handover {
                delegation: kept.unwrap_or(Delegation::Own),
                before,
                note: None,
            });
        }
        let pending = PendingRevocation {
            key: key.clone(),
            stack: stack.map(|stack| stack.id),
            before: before.as_ref().and_then(Delegation::trust_id).map(str::to_owned),
            time: Timestamp::now(),
            is_marked: true,
        };
        let (marker, body) = (format!("calor-{}", Uuid::new_v4()), serde_json::to_value(pending)?);
        let note =
            Document { id: marker.clone(), owner: self.cloud.clone(), body: Value::from(body) };
        self.store.documents().put(PENDING_REVOCATION, note).await?;
        let (delegation, is_certain) = match kept {
            Some(kept) => (kept, true),
            None => self.keystone.delegate(caller, &marker).await?,
        };
        Ok(Handover { delegation, before, note: is_certain.then_some(marker) })
    }

    /// Deletes whichever of the two trusts `recorded` has made useless.
    pub(super) fn end_handover(
        self: &Arc<Self>,
        Handover { delegation, before, note }: Handover,
        caller: &Caller,
        recorded: &Result<StackId>,
    ) {
        let is_same = before.as_ref() == Some(&delegation);
        let spent = match recorded {
            Ok(_) => before,
            Err(error) if error.status.is_client_error() => Some(delegation),
            // The start may yet have been recorded.
            Err(_) => return,
        };
        let (service, session) = (self.clone(), caller.session.clone());
        tokio::spawn(async move {
            if let Some(spent) = spent.filter(|_| !is_same) {
                service.keystone.revoke(&spent, Some(&session)).await;
            }
            service.forget_note(note).await;
        });
    }

    /// Deletes a deleted stack's trust.
    pub(super) async fn revoke_last(&self, stack: &StackRecord, caller: Option<&Session>) {
        if let Some(delegation) = StackMetadata::of(stack).delegation {
            self.keystone.revoke(&delegation, caller).await;
        }
    }

    /// One that stays is only acted on twice.
    pub(super) async fn forget_note(&self, note: Option<String>) {
        if let Some(id) = note {
            self.store.documents().remove(PENDING_REVOCATION, &id).await.ok();
        }
    }

    pub(super) async fn revoke_forgotten_trusts(&self) -> Result<()> {
        for Document { id, body, .. } in
            self.store.documents().list_sound(PENDING_REVOCATION, &self.cloud).await?
        {
            let Ok(PendingRevocation { key, stack, before, time, is_marked }) =
                serde_json::from_value(body.to_json())
            else {
                continue;
            };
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
            let made = match is_marked {
                true => self.keystone.trusts_marked(&id).await?,
                false => vec![id.clone()],
            };
            for trust in before.into_iter().chain(made).map(Delegation::Trust) {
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
}
