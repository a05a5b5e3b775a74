//! Waits for the cloud to build a new item, and finds out why it could not.

use calor_core::{Failure, FailureKind};
use calor_openstack::Service;
use serde_json::Value as Json;

use super::{Remote, State};
use crate::cloud::{Outcome, Text};

impl Remote<'_> {
    /// The item once it is at rest, unless its build has failed.
    pub(super) async fn built(&self, item: Json) -> Outcome<Json> {
        let item = self.at_rest(item).await?;
        match self.state(&item) {
            State::Failed { mut why, is_broken: true }
                if self.rest.hooks.is_failed_build(self, &item) =>
            {
                why.reason = self.user_message().await.or(why.reason);
                Err(Failure { kind: FailureKind::BuildFailed, ..self.failed(&why) }.into())
            }
            _ => Ok(item),
        }
    }

    /// Cinder and Manila keep the reason apart from the item. The failure is the news, so a request
    /// that fails only costs the reason.
    async fn user_message(&self) -> Option<String> {
        let service = self.rest.collection.service;
        let subject = match service {
            Service::Volume => "resource_uuid",
            Service::SharedFileSystem => "resource_id",
            _ => return None,
        };
        let request = self.session.get(service, ["messages"]).query(subject, self.id());
        let messages = request.probing().list("messages").await.ok()?;
        let message = messages.iter().find(|message| message[subject] == self.id())?;
        message["user_message"].text().map(str::to_owned)
    }
}
