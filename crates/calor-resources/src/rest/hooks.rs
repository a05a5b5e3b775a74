use async_trait::async_trait;
use calor_core::{Diff, FormerOwner, OwnedResource, StackAction};
use calor_model::{Map, Problem, Value};
use calor_openstack::Session;
use serde_json::Value as Json;
use uuid::Uuid;

use super::{Body, Remote};
use crate::cloud::{Outcome, Text};
use crate::software::Callbacks;

/// What a type adds to the plain steps. Where there is a `diff`, it is absent at creation.
/// All must be safe to repeat.
#[async_trait]
pub(crate) trait Hooks: Sync {
    async fn preflight(&self, _session: &Session, _properties: &Value) -> Outcome<Vec<Problem>> {
        Ok(Vec::new())
    }

    /// See [`crate::cloud::Steps::guest_problem`].
    fn guest_problem(&self, _callbacks: &Callbacks, _properties: &Value) -> Option<Problem> {
        None
    }

    async fn prepare(&self, _remote: &Remote<'_>) -> Outcome {
        Ok(())
    }

    /// Has the last word on a creating or updating request, before the marker goes in.
    async fn shape(&self, _remote: &Remote<'_>, _diff: Option<&Diff>, _body: &mut Body) -> Outcome {
        Ok(())
    }

    /// Whether an item that bears a marker has it only as a copy of another item. There are
    /// `properties` if it is known what the marker's own request asked for.
    fn is_copy(&self, _item: &Json, _properties: Option<&Value>) -> bool {
        false
    }

    /// Sends changed fields, and returns the item.
    async fn put(&self, remote: &Remote<'_>, changes: Json) -> Outcome<Json> {
        remote.put_plainly(changes).await
    }

    /// Follows that request once the item is usable, and returns the item as it leaves it.
    async fn reconcile(&self, _: &Remote<'_>, _diff: Option<&Diff>, item: Json) -> Outcome<Json> {
        Ok(item)
    }

    async fn delete(&self, remote: &Remote<'_>) -> Outcome {
        remote.remove().await
    }

    /// Sees each reading of an item that is being deleted. False if there is no use in waiting on.
    async fn press_delete(&self, _remote: &Remote<'_>, _item: &Json) -> Outcome<bool> {
        Ok(true)
    }

    /// Whether a new item that is past repair was never of use, and may be made again.
    fn is_failed_build(&self, _remote: &Remote<'_>, _item: &Json) -> bool {
        false
    }

    /// Describes what keeps the item from being deleted.
    async fn holders(&self, _remote: &Remote<'_>) -> Outcome<Vec<String>> {
        Ok(Vec::new())
    }

    async fn release(&self, remote: &Remote<'_>, property: &str) -> Outcome {
        remote.clear(property).await
    }

    async fn adopt(&self, _remote: &Remote<'_>, _former_owner: &dyn FormerOwner) -> Outcome {
        Ok(())
    }

    async fn owned_resources(&self, _remote: &Remote<'_>) -> Outcome<Vec<OwnedResource>> {
        Ok(Vec::new())
    }

    /// Fails if an item that is to be imported is a part of what another stack holds.
    async fn require_separate(&self, _remote: &Remote<'_>, _item: &Json) -> Outcome {
        Ok(())
    }

    async fn act(&self, _remote: &Remote<'_>, _action: StackAction) -> Outcome {
        Ok(())
    }

    async fn restore(&self, _remote: &Remote<'_>, _snapshot: Uuid) -> Outcome {
        Ok(())
    }

    async fn discard_snapshot(&self, _remote: &Remote<'_>, _snapshot: Uuid) -> Outcome {
        Ok(())
    }

    /// Corrects the drift that comparing fields has found. `item` still has its marker.
    async fn differences(&self, _: &Remote<'_>, _item: &Json, _differences: &mut Map) -> Outcome {
        Ok(())
    }

    /// An attribute that is not simply the field of its name.
    async fn attribute(&self, _: &Remote<'_>, _item: &Json, _name: &str) -> Outcome<Option<Value>> {
        Ok(None)
    }
}

pub(super) struct Plain;

impl Hooks for Plain {}

/// Describes items for a message: "port ID". It quotes nothing that their owner chose, such as a
/// name, since that may be a secret of a stack that this one knows nothing of.
pub(crate) fn describe_all<'a>(
    noun: &str,
    items: impl IntoIterator<Item = &'a Json>,
) -> Vec<String> {
    let describe = |item: &Json| {
        let device = item["device_id"].text().filter(|id| uuid::Uuid::try_parse(id).is_ok());
        let user = device.map(|device| format!(" of device {device}"));
        format!("{noun} {}{}", item["id"].str(), user.unwrap_or_default())
    };
    items.into_iter().map(describe).collect()
}
