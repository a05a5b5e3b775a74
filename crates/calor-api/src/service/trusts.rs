//! Deletes the trusts that a stack no longer needs, even if the replica that knew of them has died.
//!
//! Before a trust is made, a note says which marker it will bear and which trusts it may make useless.
//! The note goes once both are dealt with. Other services may share this one's user, so a trust that
//! no note names is never touched.

use std::sync::Arc;

use calor_engine::{Document, Phase, StackId, StackKey, StackQuery, StackRecord};
use calor_model::Value;
use calor_openstack::Session;
use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::delegation::{Delegation, Trust};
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
    /// The id of the trust that the stack had before, from when it had only one.
    before: Option<String>,
    /// The ids of those that it had.
    #[serde(default)]
    held: Vec<String>,
    time: Timestamp,
    /// It is filed under the new trust's marker, and not under its id.
    #[serde(default)]
    is_marked: bool,
}

/// A delegation that is about to be recorded with its stack.
pub(super) struct Handover {
    delegation: Delegation,
    /// Those that the stack will hold, and those that it held.
    trusts: Vec<Trust>,
    before: Vec<Trust>,
    /// None if it is for maintenance to settle, or there is none.
    pub note: Option<String>,
}

impl Handover {
    pub(super) fn recorded_in(&self, metadata: StackMetadata) -> StackMetadata {
        let (delegation, trusts) = (Some(self.delegation.clone()), self.trusts.clone());
        StackMetadata { delegation, trusts, ..metadata }
    }
}

impl Service {
    /// The operation acts on `chosen`, or else for its caller. A caller who can make no trust
    /// leaves the stack's trusts alone. One that `redelegates` can bear no marker, and is noted by
    /// its id once that is known.
    pub(super) async fn begin_handover(
        &self,
        caller: &Caller,
        key: &StackKey,
        stack: Option<&StackRecord>,
        chosen: Option<Delegation>,
        redelegates: bool,
    ) -> Result<Handover> {
        let before = stack.map(|stack| StackMetadata::of(stack).held()).unwrap_or_default();
        let mut trusts = before.clone();
        if self.settings.authentication == Authentication::None {
            let delegation = chosen.unwrap_or(Delegation::Own);
            return Ok(Handover { delegation, trusts, before, note: None });
        }
        let mut chosen = chosen;
        let will_do = |it: &&Trust| it.stands_for(caller) && (it.redelegates || !redelegates);
        if let Some(own) = before.iter().find(will_do).filter(|_| chosen.is_none()) {
            let delegation = Delegation::Trust(own.id.clone());
            chosen = self.keystone.working_session(&delegation).await?.map(|_| delegation);
        }
        let mut pending = PendingRevocation {
            key: key.clone(),
            stack: stack.map(|stack| stack.id),
            before: None,
            held: before.iter().map(|trust| trust.id.clone()).collect(),
            time: Timestamp::now(),
            is_marked: true,
        };
        let marker = format!("calor-{}", Uuid::new_v4());
        self.put_note(&marker, &pending).await?;
        let (delegation, is_certain) = match chosen {
            Some(chosen) => (chosen, true),
            None => self.keystone.delegate(caller, (!redelegates).then_some(&*marker)).await?,
        };
        if let Delegation::Trust(id) = &delegation {
            let known = before.iter().find(|it| it.id == *id).cloned();
            if known.is_none() && redelegates {
                pending.held.push(id.clone());
                self.put_note(&marker, &pending).await?;
            }
            trusts.retain(|it| it.id != *id && it.redelegates && !it.stands_for(caller));
            if !(trusts.is_empty() || self.may_have_redelegated(stack).await?) {
                trusts.clear();
            }
            trusts.push(known.unwrap_or_else(|| Trust::of(caller, id.clone(), redelegates)));
        }
        Ok(Handover { delegation, trusts, before, note: is_certain.then_some(marker) })
    }

    async fn put_note(&self, marker: &str, pending: &PendingRevocation) -> Result<()> {
        let body = Value::from(serde_json::to_value(pending)?);
        let note = Document { id: marker.to_owned(), owner: self.cloud.clone(), body };
        Ok(self.store.documents().put(PENDING_REVOCATION, note).await?)
    }

    /// A trust that another service has made from one of the stack's ends with that one.
    async fn may_have_redelegated(&self, stack: Option<&StackRecord>) -> Result<bool> {
        let Some(stack) = stack else { return Ok(false) };
        let records = self.store.salvaged_resources(stack.id).await?;
        Ok(records.iter().any(|record| calor_resources::redelegates(&record.implementation)))
    }

    /// Deletes whichever trusts `recorded` has made useless.
    pub(super) fn end_handover(
        self: &Arc<Self>,
        Handover { trusts, before, note, .. }: Handover,
        caller: &Caller,
        recorded: &Result<StackId>,
    ) {
        let (mut spent, kept) = match recorded {
            Ok(_) => (before, trusts),
            Err(error) if error.status.is_client_error() => (trusts, before),
            // The start may yet have been recorded.
            Err(_) => return,
        };
        spent.retain(|trust| !kept.iter().any(|kept| kept.id == trust.id));
        let (service, session) = (self.clone(), caller.session.clone());
        tokio::spawn(async move {
            for trust in spent {
                service.keystone.revoke(&trust.id, Some(&session)).await;
            }
            service.forget_note(note).await;
        });
    }

    /// Deletes a deleted stack's trusts.
    pub(super) async fn revoke_last(&self, stack: &StackRecord, caller: Option<&Session>) {
        for trust in StackMetadata::of(stack).held() {
            self.keystone.revoke(&trust.id, caller).await;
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
            let Ok(PendingRevocation { key, stack, before, held, time, is_marked }) =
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
            let in_use = present.as_ref().map(|stack| StackMetadata::of(stack).held());
            let made = match is_marked {
                true => self.keystone.trusts_marked(&id).await?,
                false => vec![id.clone()],
            };
            for trust in before.into_iter().chain(held).chain(made) {
                if !in_use.iter().flatten().any(|kept| kept.id == trust) {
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
