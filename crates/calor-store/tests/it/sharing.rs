//! Large values that many records hold.

use calor_core::{Action, Batch, RecordId, StackId, StackRecord, Store};
use calor_model::Value;
use calor_store::SqlStore;

use crate::contract::on_every_store;
use crate::server::Database;
use crate::{PASSWORD, commit, connect, create, key, open, open_with_key, record};

const MEMBERS: u64 = 50;

on_every_store![shared_values_read_back_as_they_were];

fn large(word: &str) -> Value {
    Value::list((0..200).map(|index| format!("{word}-{index}")))
}

/// One commit for each member, as when they finish one by one.
async fn write_members(store: &dyn Store, id: StackId, properties: impl Fn(u64) -> Value) {
    let lease = store.lock(&key("web"), "a test").await.unwrap();
    for number in 1..=MEMBERS {
        let records = vec![record(number, properties(number))];
        lease.commit(Batch { records, ..Batch::new(id) }).await.unwrap();
    }
}

async fn copies(store: &SqlStore, word: &str) -> usize {
    let dump = serde_json::to_string(&store.dump().await.unwrap()).unwrap();
    dump.matches(&format!("{word}-199")).count()
}

async fn shared_values_read_back_as_they_were(store: &dyn Store) {
    let id = create(store, "web").await;
    let (list, text) = (large("item"), Value::from("long ".repeat(300)));
    let secret = Value::from(PASSWORD).into_secret();
    let both = Value::map([("$secret", list.clone()), ("0", text.clone())]);
    let shapes = [
        list.clone(),
        Value::map([("b", list.clone()), ("a", Value::NULL), ("again", list.clone())]),
        Value::list([1.into(), both.clone(), Value::list([text.clone(), large("own")])]),
        Value::map([("both", both), ("password", secret.clone())]),
        Value::list([Value::list([list.clone(), secret])]),
        Value::map([("hidden", list.into_secret())]),
        Value::list([text]).into_secret(),
    ];
    let shape = |number: u64| &shapes[number as usize % shapes.len()];
    let stored = |value: &Value| serde_json::to_string(value).unwrap();
    for round in 0..3 {
        write_members(store, id, |number| shape(number + round).clone()).await;
        let records = store.resources(id).await.unwrap();
        assert_eq!(records.len() as u64, MEMBERS);
        for record in records {
            assert_eq!(stored(&record.properties), stored(shape(record.id.0 + round)));
        }
    }
}

#[tokio::test]
async fn a_value_is_stored_twice_at_most_and_goes_when_it_is_no_longer_held() {
    let database = Database::new();
    for store in [open(database.folder.path()).await, connect(&database, &database.url()).await] {
        let id = create(&store, "web").await;
        let (old, new) = (large("old"), large("new"));
        // Pairs of members hold one map, and every map holds the list.
        let maps: Vec<_> = (0..=MEMBERS).map(|_| Value::map([("all", old.clone())])).collect();
        write_members(&store, id, |number| maps[number as usize / 2].clone()).await;
        commit(&store, "web", Batch { removed: vec![RecordId(2)], ..Batch::new(id) }).await;
        assert_eq!(copies(&store, "old").await, 2);

        write_members(&store, id, |_| new.clone()).await;
        commit(&store, "web", Batch::new(id)).await;
        assert_eq!((copies(&store, "old").await, copies(&store, "new").await), (0, 2));

        let stack = store.stack(&key("web")).await.unwrap();
        let stack = stack.map(|it| StackRecord { status: Action::Delete.complete(), ..it });
        let removed = (1..=MEMBERS).map(RecordId).collect();
        commit(&store, "web", Batch { stack, removed, ..Batch::new(id) }).await;
        assert_eq!(copies(&store, "new").await, 0);
    }
}

#[tokio::test]
async fn a_large_secret_survives_being_written_back_without_its_key() {
    let folder = tempfile::tempdir().unwrap();
    let store = open(folder.path()).await;
    let id = create(&store, "web").await;
    let properties = Value::list([large("plain"), large("hidden").into_secret()]);
    write_members(&store, id, |_| properties.clone()).await;
    assert_eq!(copies(&store, "hidden").await, 0);

    let keyless = open_with_key(folder.path(), "absent").await;
    let records = keyless.resources(id).await.unwrap().into_iter().map(Into::into).collect();
    commit(&keyless, "web", Batch { records, ..Batch::new(id) }).await;
    assert!(store.resources(id).await.unwrap().iter().all(|it| it.properties == properties));
}
