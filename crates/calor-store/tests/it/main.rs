//! `contract` holds for every store; `folder`, `postgres` and `buckets` are particular to one.

#![expect(clippy::unwrap_used, reason = "a helper's failure is the test's")]

mod buckets;
mod contract;
mod damage;
mod encryption;
mod fail_over;
mod folder;
mod guest;
mod postgres;
mod server;
mod service;
mod sharing;
mod whole;
mod wrong_key;

use std::path::Path;
use std::sync::Arc;

use calor_core::{
    Action, Batch, Event, RecordId, ResourceRecord, Revision, StackId, StackKey, StackRecord, Store,
};
use calor_model::Value;
use calor_store::{Keyring, SqlStore};
use serde_json::json;
use uuid::Uuid;

const PASSWORD: &str = "correct horse";
const SOURCE: &str = "a template with correct horse in it";

async fn open(folder: &Path) -> SqlStore {
    open_with_key(folder, "key").await
}

async fn open_with_key(folder: &Path, key: &str) -> SqlStore {
    SqlStore::open(&folder.join("state"), Keyring::at(folder.join(key))).await.unwrap()
}

async fn connect(database: &server::Database, url: &str) -> SqlStore {
    SqlStore::connect(url, Keyring::at(database.folder.path().join("key"))).await.unwrap()
}

async fn in_bucket(url: &str) -> SqlStore {
    calor_simulation::ObjectStore::new(url).unwrap().open().await.unwrap().0
}

fn key(name: &str) -> StackKey {
    let [cloud, region, project, name] =
        ["https://cloud.example", "north", "dev", name].map(String::from);
    StackKey { cloud, region, project, name }
}

fn stack(name: &str) -> StackRecord {
    let record = json!({
        "id": Uuid::new_v4(), "key": key(name), "project_id": "p", "status": "CREATE_COMPLETE",
        "reason": "", "serial": 1, "good_serial": 0, "revision": 1, "created_at": "2030-01-01T00:00:00Z",
        "parameters": {"password": {"$secret": PASSWORD}}, "outputs": [], "settings": null,
    });
    serde_json::from_value(record).unwrap()
}

fn record(number: u64, properties: Value) -> Arc<ResourceRecord> {
    let name = format!("r{number}");
    let (id, address) = (RecordId(number), name.as_str().into());
    let mut blank = ResourceRecord::new(
        id,
        Uuid::new_v4(),
        name.into(),
        address,
        "Test::Thing".into(),
        calor_core::Origin::Made(1),
    );
    blank.properties = properties;
    Arc::new(blank)
}

fn secret_properties() -> Value {
    Value::map([("user", "admin".into()), ("password", Value::from(PASSWORD).into_secret())])
}

fn event(reason: &str) -> Event {
    let event = json!({
        "sequence": 0, "time": "2030-01-01T00:00:00Z", "status": "CREATE_COMPLETE", "reason": reason,
    });
    serde_json::from_value(event).unwrap()
}

/// A stack with a revision, an event and a resource that holds a secret.
fn first_batch(name: &str) -> Batch {
    let stack = stack(name);
    let (time, status) = (stack.created_at, Action::Create.complete());
    Batch {
        revisions: vec![Revision {
            number: 1,
            time,
            status,
            summary: "1 to create".into(),
            author: None,
        }],
        sources: vec![(1, SOURCE.into())],
        records: vec![record(1, secret_properties())],
        events: vec![event("made")],
        stack: Some(stack.clone()),
        ..Batch::new(stack.id)
    }
}

async fn commit(store: &dyn Store, name: &str, batch: Batch) {
    store.lock(&key(name), "a test").await.unwrap().commit(batch).await.unwrap();
}

async fn create(store: &dyn Store, name: &str) -> StackId {
    let batch = first_batch(name);
    let id = batch.stack_id;
    commit(store, name, batch).await;
    id
}

/// An error with its causes.
fn chain(error: &dyn std::error::Error) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}
