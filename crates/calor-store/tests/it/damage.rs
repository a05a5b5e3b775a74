//! Rows that cannot be read, in each table.

use calor_core::guest::{EndpointKind, EndpointQuery};
use calor_core::{Batch, Document, EventKind, Part, RecordId, StackId, Store, StoreError};
use calor_model::Value;
use calor_store::SqlStore;

use crate::folder::run_sql;
use crate::guest::{endpoint, put_endpoint, signal};
use crate::server::Database;
use crate::{commit, connect, create, open, record, secret_properties};

const TABLES: [&str; 8] =
    ["stacks", "resources", "revisions", "sources", "events", "mail", "signals", "documents"];

/// A row in each table. Records 3 and 4 share a value.
async fn fill(store: &SqlStore) -> StackId {
    let id = create(store, "web").await;
    let large = Value::map([("text", Value::from("x".repeat(2000)))]);
    let records = vec![record(3, large.clone()), record(4, large)];
    commit(store, "web", Batch { records, ..Batch::new(id) }).await;
    put_endpoint(store, id, 2, endpoint("first", EndpointKind::Task)).await;
    let key = endpoint("first", EndpointKind::Task).key;
    store.signal_store().deliver(&key, signal("hello")).await.unwrap();
    let document = Document { id: "1".into(), owner: id.to_string(), body: secret_properties() };
    store.documents().put("snapshot", document).await.unwrap();
    id
}

fn damage_all(body: &str) -> String {
    TABLES.map(|table| format!("UPDATE {table} SET body = {body};")).concat()
}

#[track_caller]
fn assert_damaged<T>(result: Result<T, StoreError>) {
    let error = result.err();
    assert!(matches!(error, Some(StoreError::Damaged { .. })), "{error:?}");
}

async fn assert_salvaged(store: &SqlStore, id: StackId, stored: Option<&str>) {
    let stack = store.stacks().await.unwrap().remove(0);
    assert_eq!((stack.id, &*stack.key.name, stack.damaged), (id, "web", true));
    assert_damaged(store.resources(id).await);
    let records = store.salvaged_resources(id).await.unwrap();
    assert_eq!(records.iter().filter(|record| record.damaged).count(), 4);
    assert_eq!(store.events(id, 0, 9).await.unwrap()[0].kind, EventKind::Damaged);
    assert_eq!(store.revisions(id).await.unwrap()[0].number, 1);
    assert_damaged(store.source(id, 1).await);
    assert_damaged(
        store.signal_store().find(EndpointQuery::Server("board", EndpointKind::Task)).await,
    );
    assert_damaged(store.documents().list("snapshot", &id.to_string()).await);
    assert_eq!(store.documents().list_sound("snapshot", &id.to_string()).await.unwrap(), []);
    let rows = store.damaged_rows(id).await.unwrap();
    // Four records and their shared value, and one row of each other table.
    assert_eq!(rows.len(), 5 + 7);
    assert!(rows.iter().all(|row| stored.is_none_or(|stored| row.stored == stored)), "{rows:?}");
}

#[tokio::test]
async fn damage_is_told_kept_carried_and_removed() {
    for (body, stored) in [
        ("substr(body, 1, 20)", None),
        ("''", Some("")),
        ("CAST(x'7bff00' AS TEXT)", Some("base64:e/8A")),
        ("x'7b'", Some("{")),
    ] {
        let database = Database::new();
        let (folder, server) = (database.folder.path(), connect(&database, &database.url()).await);
        let local = open(folder).await;
        let id = fill(&local).await;
        run_sql(folder, damage_all(body)).await;
        server.restore(local.dump().await.unwrap()).await.unwrap();
        for store in [local, server] {
            assert_salvaged(&store, id, stored).await;
            let other = create(&store, "zoo").await;
            assert_eq!(store.resources(other).await.unwrap().len(), 1);
            commit(&store, "web", Batch { remove_stack: true, ..Batch::new(id) }).await;
            assert_eq!(store.stacks().await.unwrap().len(), 1);
            assert!(store.damaged_rows(id).await.unwrap().is_empty());
        }
    }
}

#[tokio::test]
async fn a_record_is_damaged_with_the_value_that_it_shares() {
    for damage in [
        "UPDATE resources SET body = '[' WHERE number < 0",
        "DELETE FROM resources WHERE number < 0",
    ] {
        let folder = tempfile::tempdir().unwrap();
        let store = open(folder.path()).await;
        let id = fill(&store).await;
        run_sql(folder.path(), damage.into()).await;
        // A new shared value must not fill the gap.
        let large = Value::map([("text", Value::from("y".repeat(2000)))]);
        let records = vec![record(5, large.clone()), record(6, large)];
        commit(&store, "web", Batch { records, ..Batch::new(id) }).await;
        let error = store.resources(id).await.unwrap_err();
        assert_eq!(error.to_string(), "the record of `r4` of stack `web` is damaged");
        commit(&store, "web", Batch { removed: vec![RecordId(4)], ..Batch::new(id) }).await;
        assert_eq!(store.resources(id).await.unwrap().len(), 5);
    }
}

#[tokio::test]
async fn an_altered_secret_is_damage_and_stops_no_rotation() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path()).await;
    let id = fill(&store).await;
    let alter = r#"UPDATE resources SET body = replace(body, '"}}', 'AAAA"}}') WHERE number = 1"#;
    run_sql(folder.path(), alter.into()).await;
    let rows = store.damaged_rows(id).await.unwrap();
    assert_eq!(
        rows.into_iter().map(|row| row.part).collect::<Vec<_>>(),
        [Part::Resource("r1".into())]
    );
    store.renew_key().await.unwrap();
    let resealed = store.reseal().await.unwrap();
    assert_eq!((resealed.rows, resealed.damaged.len()), (5, 1));
}
