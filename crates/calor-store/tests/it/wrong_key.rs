//! No key but the state's own seals anything in it.

use std::fs;

use calor_core::guest::{EndpointKind, Owner};
use calor_core::{Batch, Document, RecordId, Store, StoreError};
use calor_store::{Keyring, SqlStore};

use crate::guest::{endpoint, put_endpoint, signal};
use crate::server::Database;
use crate::{commit, create, first_batch, key, open_with_key, record, secret_properties};

/// An empty state of either kind, and the key files `a` and `b`.
struct State {
    database: Database,
    is_on_server: bool,
}

impl State {
    fn of_each_kind() -> [Self; 2] {
        [false, true].map(|is_on_server| {
            let state = Self { database: Database::new(), is_on_server };
            state.write_key("a", 'A');
            state.write_key("b", 'B');
            state
        })
    }

    fn write_key(&self, file: &str, letter: char) {
        let line = format!("{}A=", letter.to_string().repeat(42));
        fs::write(self.database.folder.path().join(format!("{file}.new")), line).unwrap();
        let [new, old] =
            [&format!("{file}.new"), file].map(|it| self.database.folder.path().join(it));
        fs::rename(new, old).unwrap();
    }

    async fn with_key(&self, file: &str) -> SqlStore {
        let folder = self.database.folder.path();
        match self.is_on_server {
            true => SqlStore::connect(&self.database.url(), Keyring::at(folder.join(file)))
                .await
                .unwrap(),
            false => open_with_key(folder, file).await,
        }
    }
}

async fn try_commit(store: &SqlStore, name: &str, batch: Batch) -> Result<(), StoreError> {
    store.lock(&key(name), "a test").await?.commit(batch).await
}

fn secret_document() -> Document {
    Document { id: "1".into(), owner: "p".into(), body: secret_properties() }
}

#[track_caller]
fn assert_refused<T>(result: Result<T, StoreError>) {
    let error = result.err();
    assert!(matches!(error, Some(StoreError::Key(_))), "{error:?}");
}

#[tokio::test]
async fn another_key_writes_no_secret_anywhere() {
    for state in State::of_each_kind() {
        let (right, wrong) = (state.with_key("a").await, state.with_key("b").await);
        let id = create(&right, "web").await;
        let task = || endpoint("first", EndpointKind::Task);
        put_endpoint(&right, id, 2, task()).await;
        let dump = async || serde_json::to_value(right.dump().await.unwrap()).unwrap();
        let before = dump().await;

        assert_refused(try_commit(&wrong, "db", first_batch("db")).await);
        let records = vec![record(3, secret_properties())];
        assert_refused(try_commit(&wrong, "web", Batch { records, ..Batch::new(id) }).await);
        assert_refused(wrong.documents().put("config", secret_document()).await);
        let owner = Owner { stack: id, record: RecordId(2) };
        assert_refused(wrong.signal_store().put(owner, Some(task())).await);
        assert_refused(wrong.signal_store().deliver(&task().key, signal("hello")).await);
        assert_refused(wrong.sealer().await.unwrap().seal("saved plan", "text"));
        assert_refused(wrong.join().await);
        assert_refused(wrong.renew_key().await);
        assert_refused(wrong.reseal().await);
        assert_eq!(dump().await, before);

        // What needs no secret goes on, and an empty state takes any key.
        commit(&wrong, "web", Batch { remove_stack: true, ..Batch::new(id) }).await;
        create(&wrong, "db").await;
        assert_refused(try_commit(&right, "web", first_batch("web")).await);
    }
}

#[tokio::test]
async fn a_state_with_only_a_document_has_its_key_too() {
    for state in State::of_each_kind() {
        state.with_key("a").await.documents().put("config", secret_document()).await.unwrap();
        for file in ["b", "missing"] {
            assert_refused(try_commit(&state.with_key(file).await, "db", first_batch("db")).await);
        }
        let elsewhere = tempfile::tempdir().unwrap();
        fs::copy(state.database.folder.path().join("b"), elsewhere.path().join("b")).unwrap();
        let origin = open_with_key(elsewhere.path(), "b").await;
        create(&origin, "web").await;
        assert_refused(state.with_key("b").await.restore(origin.dump().await.unwrap()).await);
    }
}

#[tokio::test]
async fn a_key_file_that_is_swapped_under_a_process_seals_nothing() {
    for state in State::of_each_kind() {
        let running = state.with_key("a").await;
        create(&running, "web").await;
        running.documents().put("config", secret_document()).await.unwrap();
        state.write_key("a", 'C');
        assert_refused(running.documents().put("config", secret_document()).await);
    }
}

#[tokio::test]
async fn a_key_that_a_rotation_has_retired_seals_nothing() {
    for state in State::of_each_kind() {
        let (folder, store) = (state.database.folder.path(), state.with_key("a").await);
        create(&store, "web").await;
        let old = fs::read_to_string(folder.join("a")).unwrap();
        store.renew_key().await.unwrap();
        store.reseal().await.unwrap();
        let keys = fs::read_to_string(folder.join("a")).unwrap();
        for stale in [old.clone(), format!("{old}\nnext:{}", keys.lines().next().unwrap())] {
            fs::write(folder.join("b"), stale).unwrap();
            assert_refused(try_commit(&state.with_key("b").await, "db", first_batch("db")).await);
        }
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn of_two_keys_that_race_for_an_empty_state_one_wins() {
    for state in State::of_each_kind() {
        let (a, b) = (state.with_key("a").await, state.with_key("b").await);
        let outcomes = tokio::join!(
            try_commit(&a, "web", first_batch("web")),
            try_commit(&b, "db", first_batch("db"))
        );
        assert_refused(outcomes.0.and(outcomes.1));
        assert_eq!(a.stacks().await.unwrap().len(), 1);
    }
}
