//! Which rows of `stacks` a query means, in SQL that any database takes.

use calor_engine::{Phase, StackQuery, StackRecord};

/// The columns that find a stack's row.
pub(crate) struct Columns {
    pub(crate) cloud: String,
    pub(crate) region: String,
    pub(crate) project: String,
    pub(crate) name: String,
    pub(crate) project_id: String,
    pub(crate) standing: &'static str,
}

impl Columns {
    pub(crate) fn of(stack: &StackRecord) -> Self {
        let key = stack.key.clone();
        // A deleted stack gives up its name.
        let (name, standing) = match stack.status.phase {
            _ if stack.is_deleted() => (format!("/{}", stack.id), "deleted"),
            Phase::InProgress => (key.name, "unfinished"),
            Phase::Complete | Phase::Failed => (key.name, "settled"),
        };
        let project_id = stack.project_id.clone();
        Self {
            cloud: key.cloud,
            region: key.region,
            project: key.project,
            name,
            project_id,
            standing,
        }
    }
}

/// A statement that gives each stack's id and body, and the values to bind to it.
pub(crate) fn statement(query: StackQuery<'_>) -> (String, Vec<String>) {
    let (condition, values) = match query {
        StackQuery::Id(id) => (
            "id = $1 OR id IN (SELECT stack_id FROM own_ids WHERE body = $1)",
            vec![id.to_string()],
        ),
        StackQuery::Named { project_id, name } => (
            "project_id = $1 AND name = $2 AND standing <> 'deleted'",
            vec![project_id.to_owned(), name.to_owned()],
        ),
        StackQuery::Project(id) => {
            ("project_id = $1 AND standing <> 'deleted'", vec![id.to_owned()])
        }
        StackQuery::Unfinished => ("standing = 'unfinished'", Vec::new()),
        StackQuery::Deleted(None) => ("standing = 'deleted'", Vec::new()),
        StackQuery::Deleted(Some(id)) => {
            ("standing = 'deleted' AND project_id = $1", vec![id.to_owned()])
        }
    };
    (format!("SELECT id, body FROM stacks WHERE {condition} ORDER BY id"), values)
}
