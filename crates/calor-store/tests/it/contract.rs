//! What the engine may rely on, whatever the store.

use calor_core::MemoryStore;
use calor_core::guest::{Endpoint, EndpointQuery, Sender, Signal};
use calor_core::{Batch, Document, Message, RecordId, StackRecord, Store, StoreError};
use calor_engine::Export;
use calor_model::Value;
use calor_model::limits::VALUE_DEPTH;
use serde_json::json;

use crate::{SOURCE, commit, create, event, key, record, secret_properties};

macro_rules! on_every_store {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            #[tokio::test]
            async fn memory() {
                super::$test(&calor_core::MemoryStore::default()).await;
            }

            #[tokio::test]
            async fn sqlite() {
                let folder = tempfile::tempdir().unwrap();
                super::$test(&crate::open(folder.path()).await).await;
            }

            #[tokio::test]
            async fn postgres() {
                let database = crate::server::Database::new();
                super::$test(&crate::connect(&database, &database.url()).await).await;
            }

            #[tokio::test]
            async fn swift() {
                super::$test(&crate::in_bucket(calor_simulation::ObjectStore::SWIFT).await).await;
            }

            #[tokio::test]
            async fn s3() {
                super::$test(&crate::in_bucket(calor_simulation::ObjectStore::S3).await).await;
            }
        }
    )*};
}

pub(crate) use on_every_store;

on_every_store![
    a_batch_reads_back,
    later_batches_overwrite_and_remove,
    values_lose_nothing,
    events_are_numbered_and_paged,
    old_events_are_pruned_and_numbers_go_on,
    removing_a_stack_leaves_the_others,
    an_export_carries_endpoints_signals_and_documents,
    one_holder_at_a_time,
    messages_reach_only_the_present_holder,
];

async fn a_batch_reads_back(store: &dyn Store) {
    let id = create(store, "web").await;
    create(store, "db").await;
    let names: Vec<_> = store.stacks().await.unwrap().into_iter().map(|at| at.key.name).collect();
    assert_eq!(names, ["db", "web"]);
    assert_eq!(store.stack(&key("web")).await.unwrap().unwrap().id, id);
    for absent in ["other", "web\0", "?"] {
        assert!(store.stack(&key(absent)).await.unwrap().is_none());
    }
    assert_eq!(store.resources(id).await.unwrap()[0].properties, secret_properties());
    assert_eq!(store.revisions(id).await.unwrap()[0].summary, "1 to create");
    assert_eq!(store.source(id, 1).await.unwrap().as_deref(), Some(SOURCE));
    for absent in [0, 2] {
        assert_eq!(store.source(id, absent).await.unwrap(), None);
    }
}

async fn later_batches_overwrite_and_remove(store: &dyn Store) {
    let id = create(store, "web").await;
    let records = (1..=2500).rev().map(|number| record(number, "new".into())).collect();
    commit(store, "web", Batch { records, ..Batch::new(id) }).await;
    let stack = store.stack(&key("web")).await.unwrap().map(|at| StackRecord { serial: 2, ..at });
    let removed = (2..2500).map(RecordId).collect();
    commit(store, "web", Batch { stack, removed, ..Batch::new(id) }).await;

    let left = store.resources(id).await.unwrap();
    let left: Vec<_> = left.iter().map(|at| (at.id.0, at.properties.as_str())).collect();
    assert_eq!(left, [(1, Some("new")), (2500, Some("new"))]);
    assert_eq!(store.stack(&key("web")).await.unwrap().unwrap().serial, 2);
}

async fn values_lose_nothing(store: &dyn Store) {
    let id = create(store, "web").await;
    let nest = |core: Value| (0..VALUE_DEPTH).fold(core, |inner, _| Value::list([inner]));
    let values = [
        nest(Value::from("core").into_secret()),
        nest("core".into()).into_secret(),
        Value::list([Value::from(7).into_secret(), Value::NULL.into_secret(), 0.1.into()]),
        Value::map([("$secret", 1), ("$sealed", 2), ("a\"$secret", 3), ("a\"$sealed", 4)]),
        Value::map([("$sealed", "}]\"\\")]).into_secret(),
        r#"{"$secret":"text"} {"$sealed":"text"}"#.into(),
        "nul \0, é and 🔥".into(),
    ];
    let stored = |value: &Value| serde_json::to_string(value).unwrap();
    for value in values {
        let records = vec![record(1, value.clone())];
        commit(store, "web", Batch { records, ..Batch::new(id) }).await;
        assert_eq!(stored(&store.resources(id).await.unwrap()[0].properties), stored(&value));
    }
}

async fn events_are_numbered_and_paged(store: &dyn Store) {
    let id = create(store, "web").await;
    create(store, "db").await;
    let events = ["second", "third", "fourth"].map(event).into();
    commit(store, "web", Batch { events, ..Batch::new(id) }).await;
    let page = store.events(id, 1, 2).await.unwrap();
    let page: Vec<_> = page.iter().map(|event| (event.sequence, &*event.reason)).collect();
    assert_eq!(page, [(2, "second"), (3, "third")]);
    assert_eq!(store.events(id, 0, usize::MAX).await.unwrap().len(), 4);
}

async fn old_events_are_pruned_and_numbers_go_on(store: &dyn Store) {
    let (id, other) = (create(store, "web").await, create(store, "db").await);
    let events = (2..=2500).map(|number| event(&number.to_string())).collect();
    commit(store, "web", Batch { events, ..Batch::new(id) }).await;
    let (events, keep_events) = (vec![event("2501")], 2.try_into().ok());
    commit(store, "web", Batch { events, keep_events, ..Batch::new(id) }).await;
    let left = store.events(id, 0, usize::MAX).await.unwrap();
    let left: Vec<_> = left.iter().map(|event| (event.sequence, &*event.reason)).collect();
    assert_eq!(left, [(2499, "2499"), (2500, "2500"), (2501, "2501")]);
    assert_eq!(store.events(other, 0, 9).await.unwrap().len(), 1);
}

async fn removing_a_stack_leaves_the_others(store: &dyn Store) {
    let (gone, kept) = (create(store, "web").await, create(store, "db").await);
    let last = Batch { events: vec![event("deleted")], remove_stack: true, ..Batch::new(gone) };
    commit(store, "web", last).await;
    for (id, rows) in [(gone, 0), (kept, 1)] {
        assert_eq!(store.resources(id).await.unwrap().len(), rows);
        assert_eq!(store.events(id, 0, 9).await.unwrap().len(), rows);
        assert_eq!(store.revisions(id).await.unwrap().len(), rows);
        assert_eq!(store.source(id, 1).await.unwrap().iter().len(), rows);
    }
    assert_eq!(store.stacks().await.unwrap().len(), 1);
}

async fn an_export_carries_endpoints_signals_and_documents(store: &dyn Store) {
    let origin = MemoryStore::default();
    let id = create(&origin, "web").await;
    let endpoint = json!({"key": "k", "kind": "collector", "content": "read me", "notes": null});
    let endpoint: Endpoint = serde_json::from_value(endpoint).unwrap();
    commit(
        &origin,
        "web",
        Batch { endpoints: vec![(RecordId(1), endpoint.clone())], ..Batch::new(id) },
    )
    .await;
    for count in 1..=3 {
        let signal = Signal::new(Sender::Guest, Value::map([("count", count)]));
        origin.signal_store().deliver(&endpoint.key, signal).await.unwrap();
    }
    origin.signal_store().discard(&endpoint.key, &[2]).await.unwrap();

    let document = Document { id: "1".into(), owner: id.to_string(), body: secret_properties() };
    origin.documents().put("snapshot", document.clone()).await.unwrap();

    let export = Export::read(&origin, &key("web")).await.unwrap();
    export.write(store, &*store.lock(&key("web"), "a test").await.unwrap()).await.unwrap();
    let signal_store = store.signal_store();
    let found = signal_store.find_one(EndpointQuery::Key(&endpoint.key)).await.unwrap();
    assert_eq!(found.unwrap().content, endpoint.content);
    let signals = signal_store.signals(&endpoint.key, 0).await.unwrap();
    let signals: Vec<_> = signals.iter().map(|at| (at.number, at.body["count"].as_i64())).collect();
    assert_eq!(signals, [(1, Some(1)), (3, Some(3))]);
    let again = Export::read(store, &key("web")).await.unwrap();
    let last = MemoryStore::default();
    again.write(&last, &*last.lock(&key("web"), "a test").await.unwrap()).await.unwrap();
    assert_eq!(last.documents().get("snapshot", "1").await.unwrap(), Some(document));
}

async fn one_holder_at_a_time(store: &dyn Store) {
    let first = store.lock(&key("web"), "the first").await.unwrap();
    let second = store.lock(&key("web"), "the second").await;
    assert!(matches!(second, Err(StoreError::Busy { holder, .. }) if holder == "the first"));
    assert_eq!(store.holder(&key("web")).await.unwrap().as_deref(), Some("the first"));
    store.lock(&key("db"), "another stack's").await.unwrap();
    drop(first);
    assert_eq!(store.holder(&key("web")).await.unwrap(), None);
    store.lock(&key("web"), "the third").await.unwrap();
}

async fn messages_reach_only_the_present_holder(store: &dyn Store) {
    let (web, stale) = (key("web"), Message::Cancel { rollback: true });
    store.send(&web, stale.clone()).await.unwrap();
    let earlier = store.lock(&web, "earlier").await.unwrap();
    store.send(&web, stale).await.unwrap();
    drop(earlier);

    let lease = store.lock(&web, "present").await.unwrap();
    let clear = Message::ClearHook { address: "a\nb".into(), hook: calor_model::Hook::PreCreate };
    let sent = [clear, Message::Cancel { rollback: false }];
    let send = async {
        for message in &sent {
            store.send(&web, message.clone()).await.unwrap();
        }
    };
    let (first, ()) = tokio::join!(lease.receive(), send);
    assert_eq!([first.unwrap(), lease.receive().await.unwrap()], sent);
}
