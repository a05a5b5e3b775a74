//! What is particular to a state in an object store: rivals, stalls, lost answers and lost parts.

use std::sync::Arc;
use std::time::Duration;

use calor_buckets::Place;
use calor_core::{Batch, Message, StackId, Store, StoreError};
use calor_openstack::collections::SUBNET_POOLS;
use calor_simulation::{Conditions, ObjectStore};
use calor_store::{ObjectName, SqlStore, repair};
use futures_util::FutureExt;
use futures_util::future::join_all;
use serde_json::json;
use tokio::time::sleep;

use crate::whole::{assert_whole, fill};
use crate::{SOURCE, chain, commit, create, event, first_batch, guest, key, record};

macro_rules! on_both {
    ($($test:ident),* $(,)?) => {$(
        mod $test {
            use super::ObjectStore;

            #[tokio::test]
            async fn swift() {
                super::$test(ObjectStore::new(ObjectStore::SWIFT).unwrap()).await;
            }

            #[tokio::test]
            async fn s3() {
                super::$test(ObjectStore::new(ObjectStore::S3).unwrap()).await;
            }
        }
    )*};
}

on_both![
    rivals_on_failing_wires_never_both_hold_a_stack_and_lose_no_commit,
    a_stalled_holder_loses_its_stack_and_can_write_nothing,
    another_process_hears_of_holders_messages_and_signals,
    objects_are_few_and_show_nothing,
    a_lost_head_is_refused_until_it_is_repaired,
    a_whole_state_goes_in_and_out_and_takes_a_new_key,
];

type Site = Arc<ObjectStore>;

async fn open(site: &Site) -> SqlStore {
    site.open().await.unwrap().0
}

async fn refusal(site: &Site) -> String {
    format!("{:#}", site.open().await.err().unwrap())
}

async fn objects(site: &Site) -> Vec<ObjectName> {
    let mut names = site.link().reach().unwrap().0.list().await.unwrap();
    names.sort();
    names
}

fn note(stack: StackId, reason: impl ToString) -> Batch {
    Batch { events: vec![event(&reason.to_string())], ..Batch::new(stack) }
}

/// They also race to make the state. Each commit says how many events its writer found.
async fn rivals_on_failing_wires_never_both_hold_a_stack_and_lose_no_commit(site: Site) {
    const TURNS: usize = 4;
    site.set_faults(0.04, 1);
    let rival = async |name: &str| {
        let store = open(&site).await;
        for _ in 0..TURNS {
            let lease = loop {
                match store.lock(&key(name), "a rival").await {
                    Err(StoreError::Busy { .. }) => sleep(Duration::from_millis(20)).await,
                    lease => break lease.unwrap(),
                }
            };
            let batch = match store.stack(&key(name)).await.unwrap() {
                Some(it) => note(it.id, store.events(it.id, 0, 99).await.unwrap().len()),
                None => Batch { events: vec![event("0")], ..first_batch(name) },
            };
            lease.commit(batch).await.unwrap();
        }
        store.close().await;
    };
    join_all(["web", "web", "web", "db", "db", "db"].map(rival)).await;
    let store = open(&site).await;
    for name in ["web", "db"] {
        let stack = store.stack(&key(name)).await.unwrap().unwrap();
        let events = store.events(stack.id, 0, 99).await.unwrap();
        let counts: Vec<usize> = events.iter().map(|it| it.reason.parse().unwrap()).collect();
        assert_eq!(counts, Vec::from_iter(0..3 * TURNS));
    }
}

async fn a_stalled_holder_loses_its_stack_and_can_write_nothing(site: Site) {
    let (stalled, link) = site.open().await.unwrap();
    let id = create(&stalled, "web").await;
    let (web, db) = (key("web"), key("db"));
    let lost = stalled.lock(&web, "the first").await.unwrap();
    let kept = stalled.lock(&db, "the first").await.unwrap();
    assert!(lost.fence().unwrap()().now_or_never().is_some());
    link.set_up(false);
    assert!(matches!(open(&site).await.lock(&web, "").await, Err(StoreError::Busy { .. })));

    site.let_a_minute_pass();
    let second = open(&site).await;
    assert_eq!(second.holder(&web).await.unwrap(), None);
    let take_over = async {
        commit(&second, "web", note(id, "the second's")).await;
        second.close().await;
        link.set_up(true);
    };
    let (late, ()) = tokio::join!(lost.commit(note(id, "too late")), take_over);
    assert!(chain(&late.unwrap_err()).contains("the lease ran out"));
    assert!(lost.receive().await.is_err() && lost.fence().unwrap()().now_or_never().is_none());
    // Nobody took this one.
    kept.commit(first_batch("db")).await.unwrap();
    kept.fence().unwrap()().await;
    let events = open(&site).await.events(id, 0, 9).await.unwrap();
    assert_eq!(events.iter().map(|it| &*it.reason).collect::<Vec<_>>(), ["made", "the second's"]);
}

#[tokio::test]
async fn the_fence_closes_while_a_lease_cannot_be_renewed() {
    let site = ObjectStore::new("s3://state?lease=3").unwrap();
    let (store, link) = site.open().await.unwrap();
    let lease = store.lock(&key("web"), "a test").await.unwrap();
    link.set_up(false);
    sleep(Duration::from_secs(2)).await;
    assert!(lease.fence().unwrap()().now_or_never().is_none());
    link.set_up(true);
    lease.fence().unwrap()().await;
}

async fn another_process_hears_of_holders_messages_and_signals(site: Site) {
    let (one, other) = (open(&site).await, open(&site).await);
    guest::hears(&one, &other).await;
    let (db, cancel) = (key("db"), Message::Cancel { rollback: true });
    let lease = one.lock(&db, "the first").await.unwrap();
    other.send(&db, cancel.clone()).await.unwrap();
    assert_eq!(other.holder(&db).await.unwrap().as_deref(), Some("the first"));
    assert_eq!(lease.receive().await.unwrap(), cancel);
}

async fn objects_are_few_and_show_nothing(site: Site) {
    let (store, follower) = (open(&site).await, open(&site).await);
    assert!(store.stacks().await.unwrap().is_empty() && !site.key_file().exists());
    let (id, gone) = (create(&store, "web").await, create(&store, "db").await);
    let lease = store.lock(&key("web"), "a test").await.unwrap();
    for number in 2..60 {
        // Each record is written, and every other one removed again, so that row ids are reused.
        let records = vec![record(number, number.to_string().into())];
        let removed = Vec::from_iter((number % 2 == 1).then(|| calor_core::RecordId(number - 1)));
        lease.commit(Batch { records, removed, ..note(id, number) }).await.unwrap();
        if number % 7 == 0 {
            follower.send(&key("none"), Message::GiveWay).await.unwrap();
        }
    }
    commit(&store, "db", Batch { remove_stack: true, ..Batch::new(gone) }).await;
    let written = json!(store.dump().await.unwrap());
    store.close().await;
    follower.send(&key("none"), Message::GiveWay).await.unwrap();
    for reader in [follower, open(&site).await] {
        assert_eq!(json!(reader.dump().await.unwrap()), written);
        assert_eq!(reader.resources(id).await.unwrap().len(), 30);
    }

    let (names, (bucket, _)) = (objects(&site).await, site.link().reach().unwrap());
    assert!(names.len() <= 8, "{names:?}");
    let sealed = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=:".contains(byte);
    for name in names {
        assert!(bucket.get(name).await.unwrap().unwrap().iter().all(sealed));
    }
    std::fs::remove_file(site.key_file()).unwrap();
    assert!(refusal(&site).await.contains("does not exist") && !site.key_file().exists());
}

async fn a_lost_head_is_refused_until_it_is_repaired(site: Site) {
    let mend = async || {
        let (bucket, keyring) = site.link().reach().unwrap();
        repair(bucket, keyring).await.unwrap()
    };
    assert_eq!(mend().await, None);
    let (store, running) = (open(&site).await, open(&site).await);
    let id = create(&store, "web").await;
    store.close().await;
    assert_eq!(mend().await, None);
    let lease = running.lock(&key("web"), "a test").await.unwrap();

    site.s3.lock().objects.remove("team/head");
    let session = site.link().session().unwrap();
    for pool in session.list(&SUBNET_POOLS, &[]).await.unwrap() {
        session.remove(&SUBNET_POOLS, pool["id"].as_str().unwrap()).await.unwrap();
    }
    assert!(refusal(&site).await.contains("`calor state repair`"));
    assert!(chain(&lease.commit(note(id, "lost")).await.unwrap_err()).contains("is not there"));
    assert!(mend().await.is_some());
    assert_eq!(open(&site).await.source(id, 1).await.unwrap().as_deref(), Some(SOURCE));
}

async fn a_whole_state_goes_in_and_out_and_takes_a_new_key(site: Site) {
    let folder = site.key_file().parent().unwrap().to_owned();
    let origin = crate::open(&folder).await;
    let (id, store) = (fill(&origin).await, open(&site).await);
    store.restore(origin.dump().await.unwrap()).await.unwrap();
    let back = crate::open_with_key(&folder.join("back"), "../key").await;
    back.restore(open(&site).await.dump().await.unwrap()).await.unwrap();
    assert_whole(&back, id).await;

    let other = open(&site).await;
    let _lease = other.lock(&key("web"), "an update").await.unwrap();
    assert!(chain(&store.renew_key().await.unwrap_err()).contains("wait for an update to end"));
    other.close().await;
    store.renew_key().await.unwrap();
    store.reseal().await.unwrap();
    let keys = std::fs::read_to_string(site.key_file()).unwrap();
    std::fs::write(site.key_file(), keys.lines().next().unwrap()).unwrap();
    assert_whole(&open(&site).await, id).await;
}

#[tokio::test]
async fn a_missing_or_altered_object_is_never_taken_for_a_smaller_state() {
    let site = ObjectStore::new(ObjectStore::S3).unwrap();
    let store = open(&site).await;
    create(&store, "web").await;
    store.close().await;
    let names: Vec<_> =
        objects(&site).await.iter().map(|it| format!("team/versions/{it}")).collect();
    let other = site.s3.lock().objects[&names[1]].clone();
    site.s3.lock().objects.insert(names[0].clone(), other);
    assert!(refusal(&site).await.contains("is damaged or was altered"));
    site.s3.lock().objects.remove(&names[0]);
    assert!(refusal(&site).await.contains("is missing"));
}

#[tokio::test]
async fn a_store_is_trusted_only_if_it_keeps_to_conditions() {
    for (conditions, is_trusted) in [
        (Conditions::KeptForBareTags, true),
        (Conditions::Ignored, false),
        (Conditions::NotImplemented, false),
    ] {
        for has_state in [false, true] {
            let site = ObjectStore::new(ObjectStore::S3).unwrap();
            if has_state {
                create(&open(&site).await, "db").await;
            }
            site.s3.lock().conditions = conditions;
            match open(&site).await.lock(&key("web"), "a test").await {
                Ok(_) => assert!(is_trusted),
                Err(error) => assert!(!is_trusted && chain(&error).contains("could both win")),
            }
        }
    }
}

#[tokio::test]
async fn of_two_updates_that_meet_in_neutron_one_wins() {
    let site = ObjectStore::new(ObjectStore::SWIFT).unwrap();
    let (bucket, _) = site.link().reach().unwrap();
    for number in 1..=9 {
        let head = bucket.head().await.unwrap();
        let swaps = (1..=3).map(|nonce| bucket.swap(&head, ObjectName { number, nonce }));
        let winners = join_all(swaps).await.into_iter().filter_map(Result::unwrap);
        let winners: Vec<_> = winners.map(|head| head.name).collect();
        assert_eq!(winners, [bucket.head().await.unwrap().name]);
    }
    let pools = site.link().session().unwrap().list(&SUBNET_POOLS, &[]).await.unwrap();
    assert!(pools.len() == 1 && pools[0]["name"].as_str().unwrap().starts_with("calor-state-"));
}

#[tokio::test]
async fn a_key_in_barbican_is_made_shared_and_rotated() {
    let site = ObjectStore::new("swift://state?key=barbican:the-key").unwrap();
    let (one, other) = (open(&site).await, open(&site).await);
    let (web, db) = tokio::join!(create(&one, "web"), create(&other, "db"));
    other.close().await;
    let new = one.renew_key().await.unwrap();
    assert!(one.reseal().await.unwrap().rows > 0);
    create(&other, "zoo").await;
    assert_eq!(one.reseal().await.unwrap().rows, 0);
    let dump = json!(open(&site).await.dump().await.unwrap());
    assert!(
        dump["sources"]
            .as_array()
            .unwrap()
            .iter()
            .all(|row| row[2].as_str().unwrap().starts_with(&new))
    );
    for id in [web, db] {
        assert_eq!(open(&site).await.source(id, 1).await.unwrap().as_deref(), Some(SOURCE));
    }
    assert!(!site.key_file().exists());
}

#[test]
fn a_url_is_read_or_refused_without_repeating_a_value() {
    for (url, read) in
        [("swift://My%20State/a/b/?lease=5", "swift://My State/a/b"), ("s3://b", "s3://b")]
    {
        assert_eq!(url.parse::<Place>().unwrap().to_string(), read);
    }
    for (url, cause) in [
        ("ftp://a", "starts with"),
        ("swift://", "no container's name"),
        ("s3://me:hunter2@b", "no credentials"),
        ("s3://host:9000/b", "no bucket's name"),
        ("s3://b/../c", "`..`"),
        ("swift://a?endpoint=hunter2", "no option `endpoint`"),
        ("swift://a?key=hunter2", "`barbican:NAME`"),
        ("swift://a?lease=1", "from 3 to 3600"),
        ("swift://a?cloud=", "no value"),
        ("s3://b?cloud=dev", "where its `key` is"),
    ] {
        let refusal = url.parse::<Place>().err().unwrap();
        assert!(refusal.contains(cause) && !refusal.contains("hunter2"), "{refusal}");
    }
}
