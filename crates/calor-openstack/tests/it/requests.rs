use calor_openstack::Service::{Compute, Network, ObjectStore};
use calor_openstack::collections::NETWORKS;
use calor_openstack::{ErrorKind, Microversion};
use serde_json::{Value, json};

use crate::harness::{connect, ok, reply};

#[tokio::test]
async fn text_in_a_path_a_query_or_a_header_stays_text() {
    let (harness, session) = connect("").await;
    harness.introduce(&session).await;
    harness.intercept(|_| Some(ok(json!({}))));
    let request = session
        .get(Compute, ["a", "b?c#d %2e\\é"])
        .query("k", "a&b=c")
        .microversion(Microversion(2, 52));
    request.send().await.unwrap();
    session.get(ObjectStore, ["c", "../x"]).send().await.unwrap();
    let sent = harness.take();
    assert!(sent[0].1.uri().to_string().ends_with("/a/b%3Fc%23d%20%252e%5C%C3%A9?k=a%26b%3Dc"));
    assert_eq!(sent[0].1.headers()["openstack-api-version"], "compute 2.52");
    assert!(sent[1].1.uri().path().ends_with("/c/..%2Fx"));

    let odd_ids = ["", ".", "..", "id/tags"].map(|id| session.delete(Network, ["ports", id]));
    for request in odd_ids.into_iter().chain([request.header("x-a", "b\r\nx-c: d")]) {
        assert_eq!(request.send().await.unwrap_err().kind(), ErrorKind::BadRequest);
    }
    assert!(harness.take().is_empty());
}

#[tokio::test]
async fn only_the_query_is_taken_from_each_style_of_next_link() {
    let (harness, session) = connect("").await;
    let link = "http://wrong.invalid/x?marker=1&limit=1";
    let previous = json!({"rel": "previous", "href": "http://wrong.invalid/x?marker=0"});
    for (key, next) in [
        ("things_links", json!([previous, {"rel": "next", "href": link}])),
        ("links", json!({"next": link})),
        ("next", json!("/v2/things?marker=1&limit=1")),
    ] {
        let last = json!({"things": [2], "things_links": [previous], "links": {"next": null}});
        harness.script([ok(json!({"things": [1], key: next})), ok(last)]);
        let request = session.get(Network, ["things"]).query("name", "n").query("limit", 1);
        assert_eq!(request.list("things").await.unwrap(), [1, 2]);
        let root = session.endpoint(Network).await.unwrap();
        assert_eq!(harness.take_urls()[1], format!("{root}/things?name=n&marker=1&limit=1"));
    }
}

#[tokio::test]
async fn a_list_that_loops_ends_and_one_that_is_cut_short_fails() {
    let (harness, session) = connect("").await;
    let request = session.get(Network, ["things"]);
    harness.intercept(|_| Some(ok(json!({"things": [1], "next": "?marker=1"}))));
    assert_eq!(request.list("things").await.unwrap(), [1]);
    harness.script([ok(json!({"things": [1], "truncated": true}))]);
    assert_eq!(request.list("things").await.unwrap_err().kind(), ErrorKind::Unsupported);
    harness.script([ok(Value::Null)]);
    assert_eq!(request.list("things").await.unwrap_err().kind(), ErrorKind::OutcomeUnknown);
}

#[tokio::test(start_paused = true)]
async fn a_cloud_behind_a_careless_proxy_is_paged_and_discovered() {
    let (harness, session) = connect("page_size=1,proxied=on").await;
    assert_eq!(session.list(&NETWORKS, &[]).await.unwrap().len(), 2);
    assert!(session.supports(Compute, Microversion(2, 52)).await.unwrap());
    assert!(harness.take_urls().iter().all(|url| url.starts_with(&harness.sandbox.url())));
}

#[tokio::test(start_paused = true)]
async fn a_read_follows_a_redirect_only_within_its_server() {
    let (harness, session) = connect("").await;
    let moved = |location| reply(302, &[("location", location)], "");
    harness.script([moved("/there"), ok(json!(1))]);
    assert_eq!(session.get(Network, ["here"]).json().await.unwrap(), 1);
    assert_eq!(harness.take_calls(), ["GET here", "GET there"]);

    for (request, location, attempts) in [
        (session.get(Network, ["a"]), "http://other.invalid/", 9),
        (session.post(Network, ["a"]), "/b", 1),
    ] {
        harness.intercept(move |_| Some(moved(location)));
        assert_eq!(
            request.send().await.unwrap_err().message(),
            format!("redirected to `{location}`")
        );
        assert_eq!(harness.take_urls(), vec!["http://sandbox.invalid/network/v2.0/a"; attempts]);
    }
}

#[tokio::test]
async fn a_list_begins_again_when_its_marker_is_deleted() {
    let (harness, session) = connect("").await;
    let next = json!([{"rel": "next", "href": "http://cloud.invalid/ports?marker=a"}]);
    for status in [400, 404] {
        let first_page = ok(json!({"ports": ["a"], "ports_links": next}));
        harness.script([
            first_page,
            reply(status, &[], r#"{"NeutronError": {"type": "PortNotFound", "message": "No"}}"#),
            ok(json!({"ports": ["b"]})),
        ]);
        assert_eq!(session.get(Network, ["ports"]).list("ports").await.unwrap(), ["b"]);
    }
}
