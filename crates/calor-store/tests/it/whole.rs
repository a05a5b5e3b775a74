//! Work on a whole state: carrying it to another database, and changing its key.

use std::fs;
use std::path::Path;

use calor_core::guest::{EndpointKind, EndpointQuery};
use calor_core::{Batch, Document, StackId, Store};
use calor_store::{Keyring, SqlStore};

use crate::guest::{endpoint, put_endpoint, signal};
use crate::server::Database;
use crate::{
    PASSWORD, SOURCE, chain, commit, connect, create, open, open_with_key, record,
    secret_properties,
};

const RECORDS: u64 = 1200;

/// Puts a secret in every table that can hold one.
pub(crate) async fn fill(store: &SqlStore) -> StackId {
    let id = create(store, "web").await;
    let records = (10..RECORDS + 7).map(|number| record(number, secret_properties())).collect();
    commit(store, "web", Batch { records, ..Batch::new(id) }).await;
    put_endpoint(store, id, 3, endpoint("first", EndpointKind::Task)).await;
    put_endpoint(store, id, 2, endpoint("second", EndpointKind::Task)).await;
    let first = endpoint("first", EndpointKind::Task).key;
    store.signal_store().deliver(&first, signal(PASSWORD)).await.unwrap();
    let document = Document { id: "1".into(), owner: "p".into(), body: secret_properties() };
    store.documents().put("config", document).await.unwrap();
    id
}

pub(crate) async fn assert_whole(store: &SqlStore, id: StackId) {
    assert_eq!(store.stacks().await.unwrap()[0].parameters["password"], PASSWORD.into());
    assert_eq!(store.source(id, 1).await.unwrap().as_deref(), Some(SOURCE));
    assert_eq!(
        store.events(id, 0, 9).await.unwrap().len() + store.revisions(id).await.unwrap().len(),
        2
    );
    let records = store.resources(id).await.unwrap();
    let opened = records.iter().filter(|record| record.properties == secret_properties());
    assert_eq!(opened.count() as u64, RECORDS - 2);
    let signal_store = store.signal_store();
    let tasks =
        signal_store.find(EndpointQuery::Server("board", EndpointKind::Task)).await.unwrap();
    assert_eq!(
        tasks.iter().map(|it| it.notes.as_str().unwrap()).collect::<Vec<_>>(),
        ["first", "second"]
    );
    assert_eq!(tasks[0].content, secret_properties());
    assert_eq!(
        signal_store.signals(&tasks[0].key, 0).await.unwrap()[0].body["data"],
        PASSWORD.into()
    );
    assert_eq!(
        store.documents().get("config", "1").await.unwrap().unwrap().body,
        secret_properties()
    );
}

/// Writes `newest` beside the key file, with only its first key.
fn keep_newest(folder: &Path) {
    let keys = fs::read_to_string(folder.join("key")).unwrap();
    assert_eq!(keys.lines().count(), 2);
    fs::write(folder.join("newest"), keys.lines().next().unwrap()).unwrap();
}

#[tokio::test]
async fn a_state_goes_to_a_server_and_back() {
    let database = Database::new();
    let (folder, server) = (database.folder.path(), connect(&database, &database.url()).await);
    let origin = open(folder).await;
    let id = fill(&origin).await;
    server.restore(origin.dump().await.unwrap()).await.unwrap();
    assert_whole(&server, id).await;
    let again = server.restore(origin.dump().await.unwrap()).await;
    assert!(chain(&again.unwrap_err()).contains("has stacks already"));

    let keyless = open(&folder.join("keyless")).await;
    assert!(keyless.restore(server.dump().await.unwrap()).await.is_err());
    let back = open_with_key(&folder.join("keyless"), "../key").await;
    back.restore(server.dump().await.unwrap()).await.unwrap();
    assert_whole(&back, id).await;
}

#[tokio::test]
async fn after_a_rotation_a_folder_needs_only_the_new_key() {
    let folder = tempfile::tempdir().unwrap();
    let (running, rotating) = (open(folder.path()).await, open(folder.path()).await);
    let id = fill(&running).await;
    rotating.renew_key().await.unwrap();
    assert_whole(&open(folder.path()).await, id).await;
    assert!(rotating.reseal().await.unwrap().rows as u64 > RECORDS);
    let later = create(&running, "zoo").await;
    assert_whole(&running, id).await;
    assert_eq!(rotating.reseal().await.unwrap().rows, 0);

    keep_newest(folder.path());
    let newest = open_with_key(folder.path(), "newest").await;
    assert_whole(&newest, id).await;
    assert!(newest.source(later, 1).await.unwrap().is_some());
}

#[tokio::test]
async fn a_rotation_waits_for_a_replica_with_a_key_file_of_its_own() {
    let database = Database::new();
    let (folder, url) = (database.folder.path(), database.url());
    let with_key =
        async |name| SqlStore::connect(&url, Keyring::at(folder.join(name))).await.unwrap();
    let copy = || fs::copy(folder.join("key"), folder.join("copy")).unwrap();
    let rotating = with_key("key").await;
    rotating.join().await.unwrap();
    let wrong_key = with_key("another").await;
    assert!(chain(&wrong_key.join().await.unwrap_err()).contains("the key file lacks that key"));
    wrong_key.close().await;
    let id = fill(&rotating).await;
    copy();
    let replica = with_key("copy").await;
    replica.join().await.unwrap();

    assert!(chain(&rotating.renew_key().await.unwrap_err()).contains("copy the key file"));
    assert!(replica.source(create(&rotating, "zoo").await, 1).await.is_ok());
    copy();
    rotating.renew_key().await.unwrap();
    assert!(replica.source(create(&rotating, "zoo2").await, 1).await.is_ok());
    copy();
    rotating.reseal().await.unwrap();
    assert_whole(&replica, id).await;
    keep_newest(folder);
    assert_whole(&with_key("newest").await, id).await;
}
