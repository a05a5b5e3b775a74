use std::time::Duration;

use calor_openstack::ErrorKind::{self, BadRequest, NotFound, OutcomeUnknown};
use calor_openstack::collections::{
    FLAVORS, IMAGES, NETWORKS, PORTS, SECURITY_GROUP_RULES, SECURITY_GROUPS, SERVERS, VOLUMES,
};
use calor_openstack::{Collection, Microversion, Peers, Session};
use calor_sandbox::Fault;
use futures_util::future::{join, join_all, try_join_all};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep, timeout};

use crate::harness::{SLOW, SLOW_ANSWER, connect, ok};

async fn create_all(
    session: &Session,
    collection: &Collection,
    items: impl IntoIterator<Item = Value>,
) -> Vec<Result<Value, ErrorKind>> {
    let create = async |item| session.create(collection, item).await.map_err(|error| error.kind());
    join_all(items.into_iter().map(create)).await
}

async fn ids_of_new(
    session: &Session,
    collection: &Collection,
    item: Value,
    count: usize,
) -> Vec<String> {
    let made = create_all(session, collection, vec![item; count]).await;
    made.into_iter().map(|item| item.unwrap()["id"].as_str().unwrap().to_owned()).collect()
}

fn named(count: usize) -> impl Iterator<Item = Value> {
    (0..count).map(|n| json!({"name": n.to_string()}))
}

#[tokio::test(start_paused = true)]
async fn a_look_up_costs_one_request_for_all_and_a_miss_is_not_remembered() {
    let (harness, session) = connect("latency=10ms").await;
    harness.introduce(&session).await;
    for (collection, name) in [(NETWORKS, "private"), (IMAGES, "cirros"), (FLAVORS, "m1.tiny")] {
        let ids = try_join_all((0..50).map(|_| session.find_id(&collection, name))).await.unwrap();
        session.find(&collection, name).await.unwrap();
        assert_eq!(harness.take().len(), 1);
        assert_eq!(
            session.with_fresh_lookups().find(&collection, &ids[0]).await.unwrap()["name"],
            name
        );
        assert_eq!(harness.take().len(), 1);
    }
    for name in ["later", "", "..", "a/b"] {
        assert_eq!(session.find(&NETWORKS, name).await.unwrap_err().kind(), NotFound);
    }
    let made = session.create(&NETWORKS, json!({"name": "later"})).await.unwrap();
    assert_eq!(session.find(&NETWORKS, "later").await.unwrap()["id"], made["id"]);
}

#[tokio::test(start_paused = true)]
async fn a_look_up_does_not_trust_the_filter() {
    let (harness, session) = connect("").await;
    let ours = session.project_id().await.unwrap();
    harness.script([ok(json!({"security_groups": [
        {"id": "1", "name": "Default", "project_id": ours},
        {"id": "2", "name": "default", "project_id": "theirs"},
        {"id": "3", "name": "default", "project_id": ours},
    ]}))]);
    assert_eq!(session.find_id(&SECURITY_GROUPS, "default").await.unwrap(), "3");
}

#[tokio::test(start_paused = true)]
async fn creates_go_out_in_chunks_and_each_caller_gets_its_own() {
    for (options, requests) in [("", 3), ("bulk=off", 3 + 45)] {
        let (harness, session) = connect(options).await;
        for (made, wanted) in
            create_all(&session, &NETWORKS, named(45)).await.into_iter().zip(named(45))
        {
            assert_eq!(made.unwrap()["name"], wanted["name"]);
        }
        assert_eq!(harness.take().len(), requests);
    }
}

#[tokio::test(start_paused = true)]
async fn a_refusal_reaches_the_caller_at_fault_and_an_unknown_outcome_reaches_all() {
    let (harness, session) = connect("").await;
    let before = harness.count("networks");
    let outcomes =
        create_all(&session, &NETWORKS, [json!({}), json!({"colour": 1}), json!({})]).await;
    assert_eq!(
        outcomes.into_iter().map(Result::err).collect::<Vec<_>>(),
        [None, Some(BadRequest), None]
    );

    harness.sandbox.aim(Fault::LostReply, "POST", "/networks", 1);
    assert_eq!(create_all(&session, &NETWORKS, named(3)).await, vec![Err(OutcomeUnknown); 3]);
    assert_eq!(harness.count("networks") - before, 5);
}

#[tokio::test(start_paused = true)]
async fn rules_are_batched_by_group_and_a_groups_batches_never_overlap() {
    let (harness, session) = connect("latency=1s").await;
    let groups = ids_of_new(&session, &SECURITY_GROUPS, json!({"name": "g"}), 2).await;
    harness.take();
    let rule = |port: usize| {
        let group = &groups[usize::from(port.is_multiple_of(50))];
        json!({"security_group_id": group, "direction": "ingress", "protocol": "tcp", "port_range_min": port, "port_range_max": port})
    };
    let started = Instant::now();
    assert!(
        create_all(&session, &SECURITY_GROUP_RULES, (1..=150).map(rule))
            .await
            .iter()
            .all(Result::is_ok)
    );
    assert_eq!(
        harness.take().iter().map(|(at, _)| (*at - started).as_secs()).collect::<Vec<_>>(),
        [0, 0, 1]
    );
}

#[tokio::test(start_paused = true)]
async fn what_is_dropped_is_not_sent_and_does_not_strand_the_others() {
    let (harness, session) = connect("latency=1s").await;
    let before = harness.count("networks");
    let moment = Duration::from_millis(1);
    let (first, rest) = join(
        timeout(moment, session.create(&NETWORKS, json!({}))),
        create_all(&session, &NETWORKS, named(2)),
    )
    .await;
    assert!(first.is_err() && rest.iter().all(Result::is_ok));
    let (first, second) =
        join(timeout(moment, session.find(&NETWORKS, "0")), session.find(&NETWORKS, "0")).await;
    assert!(first.is_err() && second.is_ok());
    assert_eq!((harness.count("networks") - before, harness.take().len()), (2, 2));

    let mut watch = session.watch(&PORTS, "p", Peers::Ids);
    assert!(
        timeout(moment, join(watch.next(), session.create(&NETWORKS, json!({})))).await.is_err()
    );
    sleep(Duration::from_secs(60)).await;
    assert!(harness.take().is_empty());
    drop((watch, session));
    assert_eq!(std::sync::Arc::strong_count(&harness), 1, "the session is freed");
}

#[tokio::test(start_paused = true)]
async fn many_servers_and_volumes_are_awaited_with_a_few_lists() {
    let (harness, session) = connect("boot=5s,volume=5s,latency=50ms").await;
    let image = session.find_id(&IMAGES, "cirros").await.unwrap();
    let server = json!({"name": "s", "imageRef": image, "flavorRef": "1", "networks": "none", "tags": ["t"]});
    let volume = json!({"size": 1, "metadata": {"k": "v"}});
    for (collection, item, peers, status) in [
        (SERVERS.at(Microversion(2, 52)), server, Peers::Tag("t".into()), "ACTIVE"),
        (VOLUMES, volume, Peers::Metadata("k".into(), "v".into()), "available"),
    ] {
        let ids = ids_of_new(&session, &collection, item, 16).await;
        harness.take();
        let started = Instant::now();
        let wait = |id: &String| {
            session
                .watch(&collection, id, peers.clone())
                .until(|seen| seen.filter(|seen| seen["status"] == status))
        };
        try_join_all(ids.iter().map(wait)).await.unwrap();
        let calls = harness.take_calls();
        assert!(calls.len() <= 14 && calls.iter().all(|call| call == "GET detail"), "{calls:?}");
        assert!(started.elapsed() < Duration::from_secs(6));
    }
}

#[tokio::test(start_paused = true)]
async fn polls_give_way_to_slow_changes_and_are_prompt_after_them() {
    let (harness, session) = connect("volume=21s").await;
    let volume = json!({"size": 1, "metadata": {"k": "v"}});
    let ids = ids_of_new(&session, &VOLUMES, volume, 4).await;
    let started = Instant::now();
    let wait = |id: &String| {
        let watch = session.watch(&VOLUMES, id, Peers::Metadata("k".into(), "v".into()));
        watch.until(|seen| seen.filter(|seen| seen["status"] == "available"))
    };
    let (_, waited) =
        join(session.remove(&NETWORKS, SLOW), try_join_all(ids.iter().map(wait))).await;
    waited.unwrap();
    let is_early_poll = |(at, request): &&(Instant, http::Request<_>)| {
        *at < started + SLOW_ANSWER && request.uri().path().ends_with("detail")
    };
    let early_polls = harness.take().iter().filter(is_early_poll).count();
    assert!((4..=8).contains(&early_polls), "{early_polls}");
    assert!(started.elapsed() < Duration::from_millis(21_500));
}

#[tokio::test(start_paused = true)]
async fn only_a_get_says_that_something_is_gone() {
    let (harness, session) = connect("").await;
    let ids = ids_of_new(&session, &NETWORKS, json!({}), 150).await;
    let read = async |ids: &[String]| {
        harness.take();
        let next = async |id: &String| {
            session.watch(&NETWORKS, id, Peers::Ids).next().await.unwrap().is_some()
        };
        join_all(ids.iter().map(next)).await
    };
    assert_eq!(read(&ids).await, [true; 150]);
    assert_eq!(
        harness.take_urls().iter().map(|url| url.matches("id=").count()).collect::<Vec<_>>(),
        [100, 50]
    );

    session.remove(&NETWORKS, &ids[0]).await.unwrap();
    harness.sandbox.aim(Fault::ShortList, "GET", "/networks", 1);
    assert_eq!(read(&ids[..4]).await, [false, true, true, true]);
    assert_eq!(harness.take().len(), 3, "a list, and a GET for each that it left out");

    assert_eq!(read(&ids[1..2]).await, [true]);
    assert_eq!(harness.take_calls(), [format!("GET {}", ids[1])]);
}
