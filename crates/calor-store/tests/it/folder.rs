use std::fs;
use std::path::Path;

use calor_core::Store;
use calor_store::{Keyring, SqlStore};
use sqlx::sqlite::SqliteConnectOptions;
use sqlx::{AssertSqlSafe, ConnectOptions, Connection, Executor};
use tempfile::tempdir;

use crate::{SOURCE, chain, create, key, open};

pub(crate) async fn run_sql(folder: &Path, script: String) {
    fs::create_dir_all(folder.join("state")).unwrap();
    let options = SqliteConnectOptions::new().filename(folder.join("state/state.db"));
    let mut connection = options.create_if_missing(true).connect().await.unwrap();
    connection.execute(AssertSqlSafe(script)).await.unwrap();
    connection.close().await.unwrap();
}

async fn refusal(folder: &Path) -> String {
    let opened = SqlStore::open(&folder.join("state"), Keyring::at(folder.join("key"))).await;
    chain(&opened.err().unwrap())
}

#[tokio::test]
async fn a_newer_format_is_refused() {
    let folder = tempdir().unwrap();
    run_sql(folder.path(), "PRAGMA user_version = 9000".into()).await;
    let refusal = refusal(folder.path()).await;
    assert!(refusal.contains("a newer calor wrote it in format 9000"), "{refusal}");
}

#[tokio::test]
async fn another_kind_of_file_is_refused_and_left_alone() {
    let folder = tempdir().unwrap();
    let (path, text) = (folder.path().join("state/state.db"), "someone's notes\n".repeat(100));
    fs::create_dir(folder.path().join("state")).unwrap();
    fs::write(&path, &text).unwrap();
    assert!(refusal(folder.path()).await.ends_with("file is not a database"));
    assert_eq!(fs::read_to_string(path).unwrap(), text);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_first_users_share_one_database_and_one_key() {
    let folder = tempdir().unwrap();
    let mut racers = tokio::task::JoinSet::new();
    for number in 0..8 {
        let path = folder.path().to_owned();
        racers.spawn(async move { create(&open(&path).await, &format!("s{number}")).await });
    }
    let ids = racers.join_all().await;
    let store = open(folder.path()).await;
    for id in ids {
        assert_eq!(store.source(id, 1).await.unwrap().as_deref(), Some(SOURCE));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn asking_for_the_holder_never_makes_a_stack_busy() {
    let folder = tempdir().unwrap();
    let store = open(folder.path()).await;
    let watcher = store.clone();
    let watching = tokio::spawn(async move {
        for _ in 0..2000 {
            let holder = watcher.holder(&key("web")).await.unwrap();
            assert!(holder.is_none_or(|holder| holder == "a test"));
        }
    });
    while !watching.is_finished() {
        store.lock(&key("web"), "a test").await.unwrap();
    }
    watching.await.unwrap();
}
