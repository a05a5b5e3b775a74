//! A stack's events. A nested stack's own are those of the resource that it is.

use std::borrow::Cow;
use std::collections::HashMap;

use axum::response::Response;
use calor_engine::{Action, Event, EventKind, Phase, Status};
use calor_model::{Address, Value};
use serde::Serialize;
use serde_json::json;
use uuid::Uuid;

use super::call::Call;
use super::listing::List;
use super::stacks::show::nested_reason;
use super::wire::{self, Link, known, link, ok, or_empty, segment, time};
use crate::error::{ApiError, Result};
use crate::service::{Contents, Stack, shown_name};

const STACK_TYPE: &str = "OS::Heat::Stack";

/// An event as one stack has it.
struct StackEvent<'a> {
    event: &'a Event,
    reporter: &'a Linked,
    /// None if it is about the stack itself.
    resource: Option<Cow<'a, str>>,
    status: Option<Status>,
    /// The nested stack that it is about, if that is among those listed.
    nested: Option<&'a Stack>,
}

/// A stack and its URL, which each of its events repeats.
struct Linked {
    stack: Stack,
    url: String,
}

#[derive(Serialize)]
struct Described<'a> {
    id: Uuid,
    links: Vec<Link<Cow<'a, str>>>,
    event_time: String,
    logical_resource_id: &'a str,
    resource_name: &'a str,
    physical_resource_id: &'a str,
    resource_status: String,
    resource_status_reason: Cow<'a, str>,
}

struct History {
    contents: Contents,
    /// The one asked about comes first.
    stacks: Vec<Linked>,
    events: Vec<Event>,
}

pub(super) async fn list(call: Call) -> Result<Response> {
    let (depth, resource) = (call.depth()?, call.path("resource"));
    let history = History::read(&call, depth).await?;
    let mut reported = history.reported();
    if !resource.is_empty() {
        reported.retain(|reported| reported.name() == resource);
        if reported.is_empty() {
            // One that is not begun has no events, but is not missing.
            super::resources::named(&call).await?;
        }
    }
    if call.one("sort_keys") == Some("resource_type") {
        reported.sort_by(|left, right| left.type_name().cmp(right.type_name()));
    }
    if call.is_descending()? {
        reported.reverse();
    }
    let is_wanted = |reported: &StackEvent| {
        let (action, phase) = wire::state(reported.status);
        call.admits("resource_action", action)
            && call.admits("resource_status", phase)
            && call.admits("resource_name", reported.name())
            && call.admits("resource_type", reported.type_name())
    };
    let page = call.page(reported, |reported| reported.id().to_string(), is_wanted)?;
    let root = history.stacks.first().filter(|_| depth > 0);
    let mut events = List::new("events");
    page.iter().try_for_each(|reported| events.push(&reported.describe(root)))?;
    events.ok()
}

pub(super) async fn show(call: Call) -> Result<Response> {
    let (history, id) = (History::read(&call, 0).await?, call.path("event"));
    let is_it = |reported: &StackEvent| {
        Ok(reported.id()) == id.parse() && reported.name() == call.path("resource")
    };
    let reported = history.reported().into_iter().find(is_it);
    let reported = reported.ok_or_else(|| ApiError::missing("HTTPNotFound", "event", id))?;
    // Only the present properties are kept, which are the event's if nothing has changed since.
    let record = history.contents.all_records().find(|record| {
        Some(record.id) == reported.event.record
            && record.updated_at.is_none_or(|updated| updated <= reported.event.time)
    });
    let properties = record.map_or(Value::NULL, |record| known(&record.properties).masked());
    let mut event = serde_json::to_value(reported.describe(None))?;
    event["resource_type"] = reported.type_name().into();
    event["resource_properties"] = or_empty(&properties).to_json();
    ok(json!({"event": event}))
}

impl History {
    async fn read(call: &Call, depth: usize) -> Result<Self> {
        let stack = call.stack().await?;
        let events = call.service.store.events(stack.top.id, 0, usize::MAX).await?;
        let contents = match depth > 0 || !call.path("event").is_empty() {
            true => Contents::recorded(&call.service, &stack.top).await?,
            false => Contents::default(),
        };
        let linked = |stack| Linked { url: call.stack_url(&stack), stack };
        let stacks = contents.stacks(&stack, depth).into_iter().map(linked).collect();
        Ok(Self { contents, stacks, events })
    }

    /// Oldest first.
    fn reported(&self) -> Vec<StackEvent<'_>> {
        let by_address = self.stacks.iter().map(|it| (it.stack.address().map(Address::as_str), it));
        let stacks: HashMap<_, _> = by_address.collect();
        let mut statuses: HashMap<&Address, Status> = HashMap::new();
        let mut all = Vec::with_capacity(self.events.len());
        // Clients that wait on a cancel stop at the first failure, so they see only its rollback.
        let is_shown = |event: &&Event| event.address.is_some() || event.kind != EventKind::Stopped;
        for event in self.events.iter().filter(is_shown) {
            let itself = stacks.get(&event.address.as_ref().map(Address::as_str)).copied();
            let itself = itself
                .filter(|it| it.stack.module.as_ref().map(|module| module.id) == event.record);
            let nested = itself.map(|it| &it.stack);
            let mut tell = |reporter, resource, status| {
                all.push(StackEvent { event, reporter, resource, status, nested });
            };
            // A nested stack starts after its resource does, and ends before it.
            let is_start = event.status.phase == Phase::InProgress;
            if let Some(itself) = itself.filter(|_| !is_start) {
                tell(itself, None, Some(event.status));
            }
            if let Some(address) = &event.address
                && let Some((parent, name)) = split(address)
            {
                // Waiting at a hook leaves a resource's status as it was.
                let status = if event.record.is_some() || !is_start {
                    statuses.insert(address, event.status);
                    Some(event.status)
                } else {
                    statuses.get(address).copied()
                };
                if let Some(&outer) = stacks.get(&parent)
                    && (outer.stack.module.is_none() || outer.stack.created_at() <= event.time)
                {
                    let shown = shown_name(outer.stack.module.as_deref(), &name);
                    tell(outer, Some(shown.map_or(name, |it| it.to_string().into())), status);
                }
            }
            if let Some(itself) = itself.filter(|_| is_start) {
                tell(itself, None, Some(event.status));
            }
        }
        all
    }
}

impl StackEvent<'_> {
    /// The same whenever it is asked for, and different for each stack that tells of the event.
    fn id(&self) -> Uuid {
        let number = u128::from(self.event.sequence) << 1 | u128::from(self.resource.is_some());
        Uuid::from_u128(self.reporter.stack.id.as_u128() ^ (number << 80) ^ number)
    }

    fn name(&self) -> &str {
        self.resource.as_deref().unwrap_or(&self.reporter.stack.name)
    }

    fn type_name(&self) -> &str {
        self.resource.as_ref().and(self.event.type_name.as_deref()).unwrap_or(STACK_TYPE)
    }

    /// Until it is made, a nested stack goes by its name. Clients build a resource's path from that.
    fn physical_id(&self) -> &str {
        let is_unmade =
            self.resource.is_some() && self.status == Some(Action::Create.in_progress());
        let name = self.nested.filter(|_| is_unmade).map(|nested| nested.name.as_str());
        name.or(self.event.physical_id.as_deref()).unwrap_or_default()
    }

    fn describe<'a>(&'a self, root: Option<&'a Linked>) -> Described<'a> {
        let (id, event, stack) = (self.id(), self.event, self.reporter.url.as_str());
        let resource = format!("{stack}/resources/{}", segment(self.name()));
        let links = [
            link("self", format!("{resource}/events/{id}").into()),
            link("resource", resource.into()),
            link("stack", stack.into()),
        ];
        let root = root.map(|root| link("root_stack", root.url.as_str().into()));
        Described {
            id,
            links: links.into_iter().chain(root).collect(),
            event_time: time(event.time),
            logical_resource_id: self.name(),
            resource_name: self.name(),
            physical_resource_id: self.physical_id(),
            resource_status: wire::status(self.status),
            resource_status_reason: match self.resource {
                Some(_) => wire::reason(&event.reason).into(),
                None => nested_reason(event.status, &event.reason).into(),
            },
        }
    }
}

/// The address of the resource's parent, and the resource's name.
fn split(address: &Address) -> Option<(Option<&str>, Cow<'_, str>)> {
    let text = address.as_str();
    let (spelled, name) = if text.ends_with('"') {
        let name = address.names()?.pop()?;
        (Address::new(None, &name).as_str().len(), Cow::from(name.to_string()))
    } else {
        let name = text.rsplit('.').next()?;
        (name.len(), name.into())
    };
    Some((text.get(..text.len().checked_sub(spelled)?)?.strip_suffix('.'), name))
}
