//! A stack's status and resources, as the commands that read them show them.

use anyhow::Result;
use calor_engine::{Event, Part, ResourceRecord, Role, StackRecord, Store};
use calor_model::{Diagnostic, Span, Value};
pub(crate) use calor_report::by_address;
use serde_json::{Value as Json, json};

use super::{diagnostics, some_of, status_style, table, time};
use crate::cloud::StackLocation;
use crate::refusal::way_out;
use crate::terminal::{DIM, RED, Style, Text, YELLOW};
use crate::workspace::Observed;

pub(crate) fn status(observed: &Observed) -> (Style, String) {
    let status = observed.stack.status;
    if observed.stack.damaged {
        (RED, format!("{status} (damaged)"))
    } else if observed.is_interrupted() {
        (RED, format!("{status} (interrupted)"))
    } else if observed.stack.is_partial {
        (
            if status.is_complete() { YELLOW } else { status_style(status) },
            format!("{status} (partly applied)"),
        )
    } else {
        (status_style(status), status.to_string())
    }
}

pub(crate) fn json(observed: &Observed) -> Json {
    let stack = &observed.stack;
    json!({
        "name": stack.key.name,
        "id": stack.id,
        "status": stack.status,
        "reason": stack.reason,
        "interrupted": observed.is_interrupted(),
        "partly_applied": stack.is_partial,
        "holder": observed.holder,
        "cloud": stack.key.cloud,
        "cloud_name": StackLocation::of(stack).cloud_name(),
        "region": stack.region(),
        "project": stack.key.project,
        "project_id": stack.project_id,
        "revision": stack.revision,
        "description": stack.description,
        "created_at": time(stack.created_at),
        "updated_at": stack.updated_at.map(time),
    })
}

/// With names as they were written, and not the ids that they stood for.
pub(crate) fn written_properties(record: &ResourceRecord) -> Value {
    let mut written = record.properties.entries().clone();
    written.extend(record.unresolved.entries().clone());
    Value::from(written).keyed_like(&record.properties)
}

/// The resources that templates name, each nested stack before what it holds.
fn named_resources(mut records: Vec<ResourceRecord>) -> Vec<ResourceRecord> {
    records.retain(|record| record.role != Role::Owned);
    records.sort_by(|left, right| {
        by_address(left.address.as_str(), right.address.as_str())
            .then(left.superseded.cmp(&right.superseded))
    });
    records
}

/// The records of a stack that is only looked at. It warns if any is damaged.
pub(crate) async fn records(store: &dyn Store, stack: &StackRecord) -> Result<Vec<ResourceRecord>> {
    let records = store.salvaged_resources(stack.id).await?;
    let damaged: Vec<_> = records.iter().filter(|it| it.damaged).map(|it| &it.address).collect();
    if let Some(first) = damaged.first() {
        let message = format!("the state is damaged at {}", some_of(&damaged));
        let hint = way_out(&stack.key.name, &Part::Resource((*first).clone()));
        diagnostics::print(&[Diagnostic::warning(&Span::default(), message).with_hint(hint)]);
    }
    Ok(named_resources(records))
}

/// One line of a log. `width` is that of the column of addresses.
pub(crate) fn event(text: &mut Text, stack_name: &str, event: &Event, width: usize) {
    const STATUS_WIDTH: usize = "CREATE_IN_PROGRESS".len();
    let subject = event.address.as_ref().map_or(stack_name, |address| address.as_str());
    let status = event.status.to_string();
    text.add(DIM, time(event.time)).indent(2).plain(subject).indent(table::padding(subject, width));
    text.add(status_style(event.status), &status).indent(table::padding(&status, STATUS_WIDTH));
    text.plain(&event.reason).end();
}
