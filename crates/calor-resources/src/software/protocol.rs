//! What guests see of calor: the paths that they call, and the document that os-collect-config reads.

use calor_core::StoreError;
use calor_core::guest::{Endpoint, EndpointKind, EndpointQuery, SignalStore};
use calor_model::Value;

pub use super::call::Call;

/// What stands between calor's address and a token, in the URLs that guests are given.
pub const METADATA_PATH: &str = "/guest/metadata/";
pub const SIGNAL_PATH: &str = "/guest/signal/";
/// Takes a run's token, and says how far the run has come.
pub const PROGRESS_PATH: &str = "/guest/progress/";
/// Only a service answers here, since a call starts an operation.
pub const WEBHOOK_PATH: &str = "/guest/webhook/";

/// The note that tells one build of a server from the next. The first has none. A task is for the
/// build that its notes name, or for every one if they say [`EVERY_BUILD`].
pub const BUILD: &str = "build";
pub const EVERY_BUILD: &str = "every";

/// What a reader's guest is given: its content, with its server's tasks as `deployments` in order
/// of their names. One that has been withdrawn has no content.
pub async fn document(
    signal_store: &dyn SignalStore,
    reader: &Endpoint,
) -> Result<Value, StoreError> {
    let tasks = match &reader.server_key {
        Some(server_key) => {
            signal_store.find(EndpointQuery::Server(server_key, EndpointKind::Task)).await?
        }
        None => Vec::new(),
    };
    let is_due = |task: &Endpoint| {
        task.notes[BUILD] == reader.notes[BUILD] || task.notes[BUILD].as_str() == Some(EVERY_BUILD)
    };
    let mut tasks: Vec<Value> = tasks.into_iter().filter(is_due).map(|task| task.content).collect();
    tasks.retain(|task| !task.is_null());
    tasks.sort_by(|left, right| left["name"].as_str().cmp(&right["name"].as_str()));
    Ok(reader.content.with("deployments", tasks))
}

/// Whether the task's guest has fetched it, and so may be at work on it.
pub async fn is_taken(signal_store: &dyn SignalStore, task: &Endpoint) -> Result<bool, StoreError> {
    if signal_store.status(&task.key).await?.is_some() {
        return Ok(true);
    }
    let server_key = task.server_key.as_deref().unwrap_or_default();
    let query = EndpointQuery::Server(server_key, EndpointKind::Reader);
    let Some(reader) = signal_store.find(query).await?.pop() else { return Ok(false) };
    let call = Call::last(signal_store, &reader.key).await?;
    Ok(call.is_some_and(|call| call.has_fetched(task.content["id"].as_str().unwrap_or_default())))
}
