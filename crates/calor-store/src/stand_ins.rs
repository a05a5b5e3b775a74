//! What is shown in place of a row that cannot be read, from whatever else tells of it.

use std::collections::{HashMap, HashSet};
use std::fmt;

use calor_core::{
    Action, Event, EventKind, Origin, RecordId, ResourceRecord, Revision, Role, StackId, StackKey,
    StackRecord, Status,
};
use calor_model::{Address, Value};
use jiff::Timestamp;
use serde::de::{DeserializeOwned, Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::body::Body;

const REASON: &str = "its record is damaged";

pub(crate) fn stack(
    id: StackId,
    key: StackKey,
    project_id: String,
    is_deleted: bool,
) -> StackRecord {
    StackRecord {
        id,
        key,
        project_id,
        default_region: String::new(),
        status: if is_deleted { Action::Delete.complete() } else { status() },
        reason: REASON.to_owned(),
        serial: 0,
        revision: 0,
        good_revision: None,
        good_serial: 0,
        is_partial: false,
        casualties: Default::default(),
        directives: None,
        created_at: Timestamp::UNIX_EPOCH,
        updated_at: None,
        operation: None,
        description: None,
        parameters: Value::NULL,
        outputs: Vec::new(),
        settings: Value::unknown(),
        damaged: true,
    }
}

/// It has the time of the event before it, so that it keeps its place.
pub(crate) fn event(before: Option<&Event>) -> Event {
    Event {
        sequence: 0,
        time: before.map_or(Timestamp::UNIX_EPOCH, |event| event.time),
        address: None,
        record: None,
        type_name: None,
        physical_id: None,
        status: status(),
        kind: EventKind::Damaged,
        reason: "the record of this event is damaged".to_owned(),
        after: None,
    }
}

pub(crate) fn revision(number: u32) -> Revision {
    Revision {
        number,
        time: Timestamp::UNIX_EPOCH,
        status: status(),
        summary: REASON.to_owned(),
        author: None,
    }
}

/// One for each of `damaged`. `held` has the physical ids that are stored beside the rows.
pub(crate) fn resources(
    damaged: &[(RecordId, Body)],
    sound: &[ResourceRecord],
    events: &[Event],
    held: &HashMap<RecordId, String>,
) -> Vec<ResourceRecord> {
    let last_events: HashMap<_, _> =
        events.iter().filter_map(|it| Some((it.record?, it))).collect();
    let children: HashMap<_, _> = sound.iter().filter_map(|it| Some((it.parent?, it))).collect();
    let named = || sound.iter().filter(|record| record.role != Role::Owned);
    let modules: HashSet<_> = named().flat_map(|record| ancestors(&record.address)).collect();
    let current: HashSet<_> = named().filter(|it| !it.superseded).map(|it| &it.address).collect();

    let stand_in = |(id, body): &(RecordId, Body)| {
        let (remains, event) = (Remains::of(body), last_events.get(id));
        let address = (remains.get("address"))
            .or_else(|| ancestors(&children.get(id)?.address).pop())
            .or_else(|| event?.address.clone())
            .unwrap_or_else(|| format!("row-{}", id.0).as_str().into());
        let name = address.names().and_then(|mut names| names.pop());
        let name = name.unwrap_or_else(|| address.as_str().into());
        let type_name = remains.get("type_name").or_else(|| event?.type_name.clone());
        let (uuid, type_name) =
            (remains.get("uuid").unwrap_or_default(), type_name.unwrap_or("?".into()));
        let mut record = ResourceRecord::new(*id, uuid, name, address, type_name, Origin::Made(0));
        record.physical_id = (held.get(id).cloned())
            .or_else(|| remains.get("physical_id"))
            .or_else(|| event?.physical_id.clone());
        if modules.contains(&record.address) || remains.get("role") == Some(Role::Module) {
            record.role = Role::Module;
        }
        record.superseded = current.contains(&record.address);
        record.created_at = event.map_or(Timestamp::UNIX_EPOCH, |event| event.time);
        (record.status, record.reason, record.damaged) = (status(), REASON.to_owned(), true);
        record
    };
    let mut stand_ins: Vec<_> = damaged.iter().map(stand_in).collect();
    // A parent is found by address, which cannot make a circle.
    let places: HashMap<_, _> =
        sound.iter().chain(&stand_ins).map(|it| (it.address.clone(), it.id)).collect();
    for record in &mut stand_ins {
        record.parent = ancestors(&record.address).last().and_then(|it| places.get(it)).copied();
    }
    stand_ins
}

fn status() -> Status {
    Action::Check.failed()
}

/// Outermost first.
fn ancestors(address: &Address) -> Vec<Address> {
    let mut path: Vec<Address> = Vec::new();
    for name in address.names().unwrap_or_default() {
        path.push(Address::new(path.last(), &name));
    }
    path.pop();
    path
}

/// The fields of a resource's row that come before the damage.
#[derive(Default)]
struct Remains<'a>(HashMap<String, &'a RawValue>);

impl<'a> Remains<'a> {
    fn of(body: &'a str) -> Self {
        let after_links = body.strip_prefix('[').and_then(|rest| {
            let mut links = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
            links.next()?.ok()?;
            rest.get(links.byte_offset() + 1..)
        });
        let mut remains = Self::default();
        let mut parser = serde_json::Deserializer::from_str(after_links.unwrap_or(body));
        parser.deserialize_map(&mut remains).ok();
        remains
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }
}

impl<'a> Visitor<'a> for &mut Remains<'a> {
    type Value = ();

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a record")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut fields: A) -> Result<(), A::Error> {
        while let Some((name, value)) = fields.next_entry()? {
            self.0.insert(name, value);
        }
        Ok(())
    }
}
