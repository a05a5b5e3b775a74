//! A stack's events. A nested stack's own are those of the resource that it is.

use std::collections::HashMap;

use axum::response::Response;
use calor_engine::{Action, Event, Phase, Status};
use calor_model::{Address, Name, Value};
use serde_json::{Value as Json, json};
use uuid::Uuid;

use super::call::Call;
use super::stacks::show::nested_reason;
use super::wire::{self, known, link, ok, or_empty, segment, time};
use crate::fault::{Fault, Result};
use crate::service::{Contents, Stack};

const STACK_TYPE: &str = "OS::Heat::Stack";

/// An event as one stack has it.
struct Told<'a> {
    id: Uuid,
    event: &'a Event,
    stack: &'a Stack,
    /// None if it is about the stack itself.
    resource: Option<Name>,
    status: Option<Status>,
    /// The nested stack that it is about, if that is among those listed.
    nested: Option<&'a Stack>,
}

struct History {
    contents: Contents,
    /// The one asked about comes first.
    stacks: Vec<Stack>,
    events: Vec<Event>,
}

pub(super) async fn list(call: Call) -> Result<Response> {
    let (depth, resource) = (call.depth()?, call.path("resource"));
    let history = History::read(&call, depth).await?;
    let mut told = history.told();
    if !resource.is_empty() {
        told.retain(|told| told.name() == resource);
        let entries = history.stacks.first().map(|stack| history.contents.entries(stack));
        if told.is_empty() && !entries.iter().flatten().any(|entry| &*entry.name == resource) {
            return Err(Fault::missing("ResourceNotFound", "resource", resource));
        }
    }
    if call.one("sort_keys") == Some("resource_type") {
        told.sort_by(|left, right| left.type_name().cmp(right.type_name()));
    }
    if call.is_descending()? {
        told.reverse();
    }
    let is_wanted = |told: &Told| {
        let (action, phase) = wire::state(told.status);
        call.admits("resource_action", action)
            && call.admits("resource_status", phase)
            && call.admits("resource_name", told.name())
            && call.admits("resource_type", told.type_name())
    };
    let page = call.page(told, |told| told.id.to_string(), is_wanted)?;
    let root = history.stacks.first().filter(|_| depth > 0);
    ok(json!({"events": page.iter().map(|told| told.describe(&call, root)).collect::<Vec<_>>()}))
}

pub(super) async fn show(call: Call) -> Result<Response> {
    let (history, id) = (History::read(&call, 0).await?, call.path("event"));
    let is_it = |told: &Told| Ok(told.id) == id.parse() && told.name() == call.path("resource");
    let told = history.told().into_iter().find(is_it);
    let told = told.ok_or_else(|| Fault::missing("HTTPNotFound", "event", id))?;
    // Only the present properties are kept, which are the event's if nothing has changed since.
    let record = history.contents.all_records().find(|record| {
        Some(record.id) == told.event.record
            && record.updated_at.is_none_or(|updated| updated <= told.event.time)
    });
    let properties = record.map_or(Value::NULL, |record| known(&record.properties).masked());
    let mut event = told.describe(&call, None);
    event["resource_type"] = told.type_name().into();
    event["resource_properties"] = or_empty(&properties).to_json();
    ok(json!({"event": event}))
}

impl History {
    async fn read(call: &Call, depth: usize) -> Result<Self> {
        let stack = call.stack().await?;
        let events = call.service.store.events(stack.top.id, 0, usize::MAX).await?;
        let contents = match depth > 0 || !call.path("resource").is_empty() {
            true => Contents::recorded(&call.service, &stack.top).await?,
            false => Contents::default(),
        };
        Ok(Self { stacks: contents.stacks(&stack, depth), contents, events })
    }

    /// Oldest first.
    fn told(&self) -> Vec<Told<'_>> {
        let stacks: HashMap<_, _> =
            self.stacks.iter().map(|stack| (stack.address(), stack)).collect();
        let mut statuses: HashMap<&Address, Status> = HashMap::new();
        let mut all = Vec::new();
        for event in &self.events {
            let record_of = |stack: &Stack| stack.module.as_ref().map(|module| module.id);
            let itself =
                stacks.get(&event.address.as_ref()).filter(|at| record_of(at) == event.record);
            let mut tell = |stack, resource: Option<Name>, status| {
                let id = event_id(stack, event, resource.is_some());
                all.push(Told { id, event, stack, resource, status, nested: itself.copied() });
            };
            // A nested stack starts after its resource does, and ends before it.
            let is_start = event.status.phase == Phase::InProgress;
            itself.filter(|_| !is_start).inspect(|stack| tell(**stack, None, Some(event.status)));
            if let Some((address, (parent, name))) =
                event.address.as_ref().and_then(|at| Some((at, split(at)?)))
            {
                // Waiting at a hook leaves a resource's status as it was.
                if event.record.is_some() || !is_start {
                    statuses.insert(address, event.status);
                }
                let is_old_enough =
                    |stack: &&&Stack| stack.module.is_none() || stack.created_at() <= event.time;
                if let Some(stack) = stacks.get(&parent.as_ref()).filter(is_old_enough) {
                    tell(*stack, Some(name), statuses.get(address).copied());
                }
            }
            itself.filter(|_| is_start).inspect(|stack| tell(**stack, None, Some(event.status)));
        }
        all
    }
}

impl Told<'_> {
    fn name(&self) -> &str {
        self.resource.as_deref().unwrap_or(&self.stack.name)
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

    fn describe(&self, call: &Call, root: Option<&Stack>) -> Json {
        let (event, stack) = (self.event, call.stack_url(self.stack));
        let resource = format!("{stack}/resources/{}", segment(self.name()));
        let own = link("self", format!("{resource}/events/{}", self.id));
        let links = [own, link("resource", resource), link("stack", stack)].into_iter();
        let root = root.map(|root| link("root_stack", call.stack_url(root)));
        let reason = match self.resource {
            Some(_) => wire::reason(&event.reason).to_owned(),
            None => nested_reason(event.status, &event.reason),
        };
        json!({
            "id": self.id,
            "links": links.chain(root).collect::<Vec<_>>(),
            "event_time": time(event.time),
            "logical_resource_id": self.name(),
            "resource_name": self.name(),
            "physical_resource_id": self.physical_id(),
            "resource_status": wire::status(self.status),
            "resource_status_reason": reason,
        })
    }
}

/// The same whenever it is asked for, and different for each stack that tells of the event.
fn event_id(stack: &Stack, event: &Event, is_of_resource: bool) -> Uuid {
    let number = u128::from(event.sequence) << 1 | u128::from(is_of_resource);
    Uuid::from_u128(stack.id.as_u128() ^ (number << 80) ^ number)
}

fn split(address: &Address) -> Option<(Option<Address>, Name)> {
    let mut names = address.names()?;
    let name = names.pop()?;
    Some((names.iter().fold(None, |parent, name| Some(Address::new(parent.as_ref(), name))), name))
}
