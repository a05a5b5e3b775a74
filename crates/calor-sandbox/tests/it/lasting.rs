//! A cloud in a folder.

use std::io::Write;
use std::path::Path;

use calor_sandbox::{Account, Options, Sandbox};
use serde_json::Value;

use crate::client::{Client, held};

fn open(folder: &Path) -> Sandbox {
    Sandbox::new(Options { folder: Some(folder.into()), seed: Some(1), ..Options::default() })
        .unwrap()
}

#[tokio::test]
async fn what_was_answered_survives_a_torn_last_line() {
    let folder = tempfile::tempdir().unwrap();
    let first = open(folder.path());
    Client::of(&first, Account::Member).await.create_network().await;
    let inventory = first.inventory(Account::Member).unwrap();
    let mut journal =
        std::fs::OpenOptions::new().append(true).open(folder.path().join("journal.jsonl")).unwrap();
    journal.write_all(br#"{"serial":999,"changes":[["Netw"#).unwrap();

    let second = open(folder.path());
    assert_eq!(second.inventory(Account::Member).unwrap(), inventory);
    Client::of(&second, Account::Member).await.create_network().await;
    assert_eq!(held(&open(folder.path()), "networks"), 3);
}

#[test]
fn a_damaged_journal_is_named_and_left_alone() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal.jsonl");
    std::fs::write(&path, "nonsense\n").unwrap();
    let error = Sandbox::new(Options { folder: Some(folder.path().into()), ..Options::default() })
        .unwrap_err();
    assert!(error.to_string().contains("journal.jsonl"), "{error}");
    assert_eq!(std::fs::read_to_string(path).unwrap(), "nonsense\n");
}

#[test]
fn sandboxes_that_share_a_folder_and_a_seed_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let work = || async {
        let client = Client::of(&open(folder.path()), Account::Member).await;
        for _ in 0..20 {
            assert_eq!(client.create_network().await.status, 201);
        }
    };
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                tokio::runtime::Builder::new_current_thread().build().unwrap().block_on(work())
            });
        }
    });
    assert_eq!(held(&open(folder.path()), "networks"), 81);
}

#[tokio::test]
async fn a_running_sandbox_follows_another_one_s_compaction() {
    let folder = tempfile::tempdir().unwrap();
    let client = Client::of(&open(folder.path()), Account::Member).await;
    for _ in 0..60 {
        let target =
            format!("network/v2.0/networks/{}", client.create_network().await.id("network"));
        client.send("DELETE", &target, &[], &Value::Null).await;
    }
    let lines =
        || std::fs::read_to_string(folder.path().join("journal.jsonl")).unwrap().lines().count();
    let (before, second) = (lines(), open(folder.path()));
    assert_eq!((before, lines()), (123, 2));
    assert_eq!(client.create_network().await.status, 201);
    assert_eq!(held(&second, "networks"), 2);
}
