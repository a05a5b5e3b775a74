//! Rewrites a stack's records from the first layout, which SQLite's format 4, PostgreSQL's format 2
//! and exports of format 1 have. Fields are exchanged as text, so sealed values stay as they are.

mod history;
mod outputs;
mod records;

use std::collections::BTreeMap;

use calor_core::{StackId, StoreError};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};

use crate::body::Body;
use crate::rows::{Table, stack_identity};
use crate::statement::{Column, Statement};
use crate::{Keyring, SqlStore, failed};

/// What `stacks.layout` holds for records that are written now.
pub(crate) const LAYOUT: i64 = 2;

/// A record's top level.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
struct Fields(BTreeMap<String, Box<RawValue>>);

#[derive(Default)]
struct Records {
    stack: Fields,
    resources: Vec<Fields>,
    revisions: Vec<Fields>,
    events: Vec<Fields>,
}

impl Fields {
    fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.get(name)?.get()).ok()
    }

    fn take<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        serde_json::from_str(self.0.remove(name)?.get()).ok()
    }

    fn set(&mut self, name: &str, value: impl Serialize) {
        self.0.extend(to_raw_value(&value).ok().map(|value| (name.to_owned(), value)));
    }
}

/// The same for what `calor state export NAME` wrote, whose secrets are sealed under `identity`.
pub fn upgrade_export(keyring: &Keyring, identity: &str, json: &str) -> Result<String, StoreError> {
    let damaged = || failed("import the stack", "the export is damaged");
    let mut document: Fields = serde_json::from_str(json).map_err(|_| damaged())?;
    let mut content: Fields = document.get("content").ok_or_else(damaged)?;
    let list = |name| content.get::<Vec<Fields>>(name).ok_or_else(damaged);
    let mut records = Records {
        stack: content.get("stack").ok_or_else(damaged)?,
        resources: list("resources")?,
        revisions: list("revisions")?,
        events: list("events")?,
    };
    records.upgrade(keyring, identity)?;
    content.set("stack", records.stack);
    content.set("resources", records.resources);
    content.set("events", records.events);
    document.set("content", content);
    serde_json::to_string(&document).map_err(|_| damaged())
}

/// A resource's row: the record, after its links to shared values if it has any.
type Links = Option<Box<RawValue>>;

impl SqlStore {
    /// Each stack is one transaction, which changes nothing if another process has got there first.
    pub(crate) async fn upgrade(&self) -> Result<(), StoreError> {
        let old = Statement::new("SELECT id, body FROM stacks WHERE layout = 1");
        for (id, body) in self.database.read::<(Body, Body)>(old).await? {
            let Ok(uuid) = id.parse() else { continue };
            match self.upgrade_stack(StackId(uuid), serde_json::from_str(&body).ok()).await {
                // It waits for a process that has the key, and holds up no other stack.
                Err(StoreError::Key(_)) => {}
                upgraded => upgraded?,
            }
        }
        Ok(())
    }

    /// The names of the stacks that cannot be upgraded without the key. They read as damaged.
    pub async fn stacks_awaiting_key(&self) -> Result<Vec<String>, StoreError> {
        let old = Statement::new("SELECT name FROM stacks WHERE layout = 1 ORDER BY name");
        let names = self.database.read::<(Body,)>(old).await?;
        Ok(names.into_iter().map(|(Body(name),)| name).collect())
    }

    /// A row that cannot be read, be it the stack's own, stays as it is and stops nothing.
    async fn upgrade_stack(&self, id: StackId, stack: Option<Fields>) -> Result<(), StoreError> {
        let (resource_rows, resources) = self.fields_of(Table::Resources, id).await?;
        let (event_rows, events) = self.fields_of(Table::Events, id).await?;
        let (_, revisions) = self.fields_of(Table::Revisions, id).await?;
        let is_sound = stack.is_some();
        let mut records =
            Records { stack: stack.unwrap_or_default(), resources, revisions, events };
        records.upgrade(self.keyring(), &stack_identity(&id.to_string()))?;

        let held = |record: &Fields| {
            let physical_id = record.get::<String>("physical_id");
            physical_id.filter(|physical_id| record.get("uuid").as_ref() != Some(physical_id))
        };
        let physical_ids = Column::texts(records.resources.iter().map(held));
        let damaged = rewrite("resources", "physical_id = column2")
            .rows(last_known_ids(&records.events, &resource_rows));
        let [numbers, bodies] = columns(resource_rows, &records.resources)?;
        let resources = rewrite("resources", "body = column2, physical_id = column3").rows([
            numbers,
            bodies,
            physical_ids,
        ]);
        let events =
            rewrite("events", "body = column2").rows(columns(event_rows, &records.events)?);
        let stack = match is_sound {
            true => {
                Statement::new("UPDATE stacks SET body = ?, layout = ? WHERE id = ? AND layout = 1")
                    .text(text_of(&records.stack)?)
            }
            false => Statement::new("UPDATE stacks SET layout = ? WHERE id = ? AND layout = 1"),
        };
        // The first step makes another process wait until this one has committed.
        let lock = Statement::new("UPDATE stacks SET layout = 1 WHERE id = ? AND layout = 1");
        let steps = vec![
            lock.text(id),
            resources.texts([id, id]),
            events.texts([id, id]),
            damaged.texts([id, id]),
            stack.number(LAYOUT).text(id),
        ];
        self.database.write_in_turn(steps).await
    }

    /// The rows that are records and can be read, each with its number.
    async fn fields_of(
        &self,
        table: Table,
        stack: StackId,
    ) -> Result<(Vec<(i64, Links)>, Vec<Fields>), StoreError> {
        let read = |(number, body): (i64, Body)| match body.starts_with('[') {
            true => serde_json::from_str(&body).ok().map(|(links, it)| ((number, Some(links)), it)),
            false => serde_json::from_str(&body).ok().map(|it| ((number, None), it)),
        };
        Ok(self.rows(table, stack, 0, usize::MAX).await?.into_iter().filter_map(read).unzip())
    }
}

/// It takes rows of a number and new values, and then the stack's id twice.
fn rewrite(table: &str, assignments: &str) -> Statement {
    Statement::new(format!(
        "UPDATE {table} SET {assignments} FROM (SELECT * FROM ?) AS new
         WHERE stack_id = ? AND number = column1
         AND EXISTS (SELECT 1 FROM stacks WHERE id = ? AND layout = 1)"
    ))
}

/// For each record that is not among `rows`, the id in its last event. A damaged row still holds
/// that, so no other stack may take it.
fn last_known_ids(events: &[Fields], rows: &[(i64, Links)]) -> [Column; 2] {
    let told = |event: &Fields| Some((event.get("record")?, event.get("physical_id")?));
    let mut ids: BTreeMap<i64, String> = events.iter().filter_map(told).collect();
    for (number, _) in rows {
        ids.remove(number);
    }
    [Column::numbers(ids.keys().copied()), Column::texts(ids.into_values())]
}

fn columns(rows: Vec<(i64, Links)>, records: &[Fields]) -> Result<[Column; 2], StoreError> {
    let body = |((_, links), record): (&(i64, Links), &Fields)| match links {
        Some(links) => text_of(&(links, record)),
        None => text_of(record),
    };
    let bodies = rows.iter().zip(records).map(body).collect::<Result<Vec<_>, _>>()?;
    Ok([Column::numbers(rows.iter().map(|(number, _)| *number)), Column::texts(bodies)])
}

fn text_of(record: &impl Serialize) -> Result<String, StoreError> {
    serde_json::to_string(record).map_err(|error| failed("upgrade a record", error))
}
