//! A stack's own row, and which rows a query means.

use calor_core::{Phase, ResourceRecord, StackId, StackKey, StackQuery, StackRecord};

use crate::body::Body;
use crate::rows::stack_identity;
use crate::statement::Statement;
use crate::upgrade::LAYOUT;
use crate::{Keyring, decode, stand_ins};

pub(crate) const SELECT: &str =
    "SELECT id, cloud, region, project, name, project_id, standing, body FROM stacks";

/// What [`SELECT`] gives.
pub(crate) type StackRow = (Body, Body, Body, Body, Body, Body, Body, Body);

/// Picks one stack out of `stacks` or `leases`, given [`key_parts`].
pub(crate) const HAS_KEY: &str = "cloud = ? AND region = ? AND project = ? AND name = ?";

pub(crate) fn key_parts(key: &StackKey) -> [&str; 4] {
    [&key.cloud, &key.region, &key.project, &key.name]
}

/// The record or else, with the damaged body, a stand-in. None if not even its id can be read.
pub(crate) fn read(keyring: &Keyring, row: StackRow) -> Option<(StackRecord, Option<Body>)> {
    let (id, Body(cloud), Body(region), Body(project), Body(name), project_id, standing, body) =
        row;
    let stack = decode::<StackRecord>(keyring, &stack_identity(&id), &body).ok();
    let (id, key) = (StackId(id.parse().ok()?), StackKey { cloud, region, project, name });
    let is_deleted = &*standing == "deleted";
    // A record that differs from its columns could be listed, but never found again.
    let fits = |stack: &StackRecord| stack.id == id && (is_deleted || stack.key == key);
    Some(match stack.filter(|stack| fits(stack) && !stack.damaged) {
        Some(stack) => (stack, None),
        None => (stand_ins::stack(id, key, project_id.0, is_deleted), Some(body)),
    })
}

/// Inserts or overwrites a stack's row.
pub(crate) fn upsert(stack: &StackRecord, body: String) -> Statement {
    let [cloud, region, project, name] = key_parts(&stack.key);
    // A deleted stack gives up its name.
    let nameless = format!("/{}", stack.id);
    let (name, standing) = match stack.status.phase {
        _ if stack.is_deleted() => (nameless.as_str(), "deleted"),
        Phase::InProgress => (name, "unfinished"),
        Phase::Complete | Phase::Failed => (name, "settled"),
    };
    let sql =
        "INSERT INTO stacks (id, cloud, region, project, name, project_id, standing, body, layout)
               VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)
               ON CONFLICT (id) DO UPDATE
               SET cloud = excluded.cloud, region = excluded.region, project = excluded.project,
                   name = excluded.name, project_id = excluded.project_id,
                   standing = excluded.standing, body = excluded.body";
    let columns = [cloud, region, project, name, &stack.project_id, standing];
    Statement::new(sql).text(stack.id).texts(columns).text(body).number(LAYOUT)
}

/// A statement that gives [`StackRow`]s.
pub(crate) fn statement(query: StackQuery<'_>) -> Statement {
    let (condition, values) = match query {
        StackQuery::Id(id) => (
            "id IN (SELECT stack_id FROM own_ids WHERE body = ? UNION ALL SELECT ?)",
            vec![id.to_string(); 2],
        ),
        StackQuery::Named { project_id, name } => (
            "project_id = ? AND name = ? AND standing <> 'deleted'",
            vec![project_id.to_owned(), name.to_owned()],
        ),
        StackQuery::Holding(id) => (
            "id IN (SELECT stack_id FROM resources WHERE physical_id IN (?, ?)
                    UNION ALL SELECT stack_id FROM own_ids WHERE body = ?)",
            vec![id.to_owned(), ResourceRecord::stand_in_for(id), id.to_owned()],
        ),
        StackQuery::Project(id) => {
            ("project_id = ? AND standing <> 'deleted'", vec![id.to_owned()])
        }
        StackQuery::Unfinished => ("standing = 'unfinished'", Vec::new()),
        StackQuery::Deleted(None) => ("standing = 'deleted'", Vec::new()),
        StackQuery::Deleted(Some(id)) => {
            ("standing = 'deleted' AND project_id = ?", vec![id.to_owned()])
        }
    };
    Statement::new(format!("{SELECT} WHERE {condition} ORDER BY id")).texts(values)
}
