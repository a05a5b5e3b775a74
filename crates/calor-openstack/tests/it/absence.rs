//! Only the service itself can say that a thing is gone.

use calor_openstack::ErrorKind::{OutcomeUnknown, Unreachable, Unsupported};
use calor_openstack::Service::{
    self, Alarming, Compute, Dns, Identity, Image, KeyManager, LoadBalancer, Network, ObjectStore,
    Orchestration, SharedFileSystem, Volume,
};
use calor_openstack::collections::{IMAGES, NETWORKS, SERVERS, VOLUMES};
use calor_openstack::{Microversion, Peers, Session};
use calor_sandbox::Fault;
use serde_json::json;

use crate::harness::{Harness, connect, ok, reply};

type Headers = &'static [(&'static str, &'static str)];

const ID: Headers = &[("x-openstack-request-id", "req-1")];
const TRANSACTION: Headers = &[("x-trans-id", "tx1")];
const PAGE: &str =
    "<html><head><title>404</title></head><body><h1>404 Not Found</h1></body></html>";
const WEBOB: &str = r#"{"message": "The resource could not be found.<br /><br />\n\n\n", "code": "404 Not Found", "title": "Not Found"}"#;
const STOCK_FAULT: &str =
    r#"{"itemNotFound": {"code": 404, "message": "The resource could not be found."}}"#;
const PECAN: &str = r#"{"code": 404, "title": "Not Found", "description": null}"#;
/// The first attempt and its repetitions.
const ATTEMPTS: usize = 9;

async fn with_every_service() -> (std::sync::Arc<Harness>, Session) {
    let harness = Harness::new("token=100h");
    for kind in ["baremetal", "workflowv2", "reservation", "container-infra", "database"] {
        harness.sandbox.add_endpoint(kind, kind, "http://other.invalid");
    }
    harness.sandbox.add_endpoint("orchestration", "heat", "http://heat.invalid/v1");
    let session = harness.session(|_| {});
    harness.introduce(&session).await;
    (harness, session)
}

#[tokio::test(start_paused = true)]
async fn a_services_own_word_is_believed_at_once() {
    let fault = r#"{"itemNotFound": {"code": 404, "message": "It could not be found."}}"#;
    let cases: &[(Service, Headers, &str)] = &[
        (Compute, &[], fault),
        (Volume, &[], fault),
        (SharedFileSystem, &[], STOCK_FAULT),
        (
            Network,
            &[],
            r#"{"NeutronError": {"type": "PortNotFound", "message": "No", "detail": ""}}"#,
        ),
        (Identity, &[], r#"{"error": {"code": 404, "title": "Not Found", "message": "No user"}}"#),
        (
            Identity,
            &[("x-openstack-request-id", "req-1"), ("content-type", "application/json")],
            "",
        ),
        (
            Image,
            &[],
            r#"{"message": "No image<br /><br />", "code": "404 Not Found", "title": "Not Found"}"#,
        ),
        (Image, ID, "<html><body><h1>404 Not Found</h1>No image<br /><br /></body></html>"),
        (Image, ID, "404 Not Found\n\nNo image\n\n"),
        (
            LoadBalancer,
            &[],
            r#"{"faultcode": "Client", "faultstring": "No pool", "debuginfo": null}"#,
        ),
        (LoadBalancer, &[], r#"{"code": 404, "title": "Bad Request", "description": "No pool"}"#),
        (Dns, &[], r#"{"code": 404, "type": "zone_not_found", "message": "No zone"}"#),
        (KeyManager, &[], r#"{"code": 404, "title": "Not Found", "description": "No secret"}"#),
        (Alarming, &[], r#"{"error_message": {"faultcode": "Client", "faultstring": "No alarm"}}"#),
        (
            Orchestration,
            &[],
            r#"{"code": 404, "error": {"type": "EntityNotFound", "message": "No"}}"#,
        ),
        (ObjectStore, TRANSACTION, ""),
        (ObjectStore, &[("x-openstack-request-id", "tx1")], ""),
        (
            ObjectStore,
            &[],
            "<html><h1>Not Found</h1><p>The resource could not be found.</p></html>",
        ),
        (ObjectStore, &[], "NoSuchKey"),
        (ObjectStore, &[], r#"{"Code": "NoSuchBucket", "BucketName": "a"}"#),
    ];
    let (harness, session) = with_every_service().await;
    for &(service, headers, body) in cases {
        harness.intercept(move |_| Some(reply(404, headers, body)));
        let outcome = session.get(service, ["things", "a"]).optional().await;
        assert!(matches!(outcome, Ok(None)), "{service} {body}: {outcome:?}");
        assert_eq!(harness.take().len(), 1);
    }
}

#[tokio::test(start_paused = true)]
async fn a_gateways_404_is_an_outage_for_every_service() {
    let (harness, session) = with_every_service().await;
    for (status, body) in [
        (404, PAGE),
        (404, "<p>The requested URL /image/v2/images/a was not found on this server.</p>"),
        (404, ""),
        (410, ""),
        (404, "default backend - 404"),
        (404, r#"{"message": "no Route matched with those values", "request_id": "1"}"#),
        (404, r#"{"status": 404, "error": "Not Found", "path": "/a"}"#),
        (404, r#"{"error": {"code": 404, "message": "Not Found", "status": "NOT_FOUND"}}"#),
    ] {
        harness.intercept(move |_| Some(reply(status, &[("x-request-id", "1")], body)));
        for service in Service::ALL {
            let error = session.delete(service, ["a"]).probing().optional().await.unwrap_err();
            assert_eq!((error.kind(), harness.take().len()), (OutcomeUnknown, ATTEMPTS), "{error}");
        }
    }
    harness.intercept(|_| Some(reply(404, &[], PAGE)));
    assert_eq!(
        session.show(&NETWORKS, "a").await.unwrap_err().to_string(),
        "something else answered for the `network` service: 404 Not Found \
         (GET http://sandbox.invalid/network/v2.0/networks/a, HTTP 404)"
    );
}

#[tokio::test(start_paused = true)]
async fn an_unknown_path_is_an_outage_unless_it_was_probed() {
    let cases: &[(Service, u16, &str)] = &[
        (Compute, 404, WEBOB),
        (Compute, 404, STOCK_FAULT),
        (Compute, 410, r#"{"computeFault": {"code": 410, "message": "This API is gone."}}"#),
        (Volume, 404, STOCK_FAULT),
        (Service::Database, 404, STOCK_FAULT),
        (Volume, 404, r#"{"NeutronError": {"type": "PortNotFound", "message": "No"}}"#),
        (SharedFileSystem, 404, WEBOB),
        (Network, 404, r#"{"NeutronError": {"type": "HTTPNotFound", "message": "No"}}"#),
        (Identity, 404, PAGE),
        (Identity, 404, ""),
        (Image, 404, WEBOB),
        (Image, 404, "404 Not Found\n\nThe resource could not be found.\n\n"),
        (LoadBalancer, 404, PECAN),
        (Dns, 404, r#"{"code": 404, "type": "not_found", "message": "resource not found"}"#),
        (KeyManager, 404, PECAN),
        (Alarming, 404, r#"{"error_message": {"code": 404, "title": "Not Found"}}"#),
        (Orchestration, 404, WEBOB),
        (ObjectStore, 404, WEBOB),
    ];
    let (harness, session) = with_every_service().await;
    for &(service, status, body) in cases {
        harness.intercept(move |_| Some(reply(status, ID, body)));
        let request = session.get(service, ["things", "a"]);
        for (request, expected) in [
            (request.clone(), (Unreachable, ATTEMPTS)),
            (request.probing(), (Unsupported, 1)),
            (session.post(service, ["things"]), (Unreachable, 1)),
        ] {
            let error = request.optional().await.unwrap_err();
            assert_eq!((error.kind(), harness.take().len()), expected, "{error}");
            let words = format!("the `{service}` endpoint does not serve this path: ");
            assert!(error.to_string().starts_with(&words), "{error}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn radosgws_s3_api_does_not_speak_for_its_swift_api() {
    let (harness, session) = connect("").await;
    let s3 = [("x-amz-request-id", "tx1")];
    harness.intercept(move |_| Some(reply(404, &s3, r#"{"Code": "NoSuchBucket"}"#)));
    let error = session.get(ObjectStore, ["a"]).optional().await.unwrap_err();
    assert_eq!(error.kind(), OutcomeUnknown);
}

#[tokio::test(start_paused = true)]
async fn a_short_outage_is_waited_out_but_a_create_is_not_repeated() {
    let (harness, session) = connect("").await;
    let id = session.find_id(&NETWORKS, "private").await.unwrap();
    harness.sandbox.aim(Fault::ProxyNotFound, "*", "/networks", 3);
    assert_eq!(session.show(&NETWORKS, &id).await.unwrap().unwrap()["name"], "private");

    harness.take();
    harness.sandbox.aim(Fault::ProxyNotFound, "*", "/networks", 1);
    let error = session.create(&NETWORKS, json!({})).await.unwrap_err();
    assert_eq!((error.kind(), harness.take().len()), (OutcomeUnknown, 1));
}

#[tokio::test(start_paused = true)]
async fn only_the_services_success_is_a_deletion() {
    let (harness, session) = connect("").await;
    harness.introduce(&session).await;
    let login = "<html>Please sign in</html>";
    let cases: [(u16, Headers, &str); 7] = [
        (200, &[], login),
        (200, ID, login),
        (202, &[], login),
        (200, &[], ""),
        (200, &[], r#"{"status": "maintenance"}"#),
        (300, &[], r#"{"choices": [{"id": "v2.1"}]}"#),
        (302, &[("location", "https://login.invalid/")], ""),
    ];
    for (status, headers, body) in cases {
        harness.intercept(move |_| Some(reply(status, headers, body)));
        let error = session.remove(&SERVERS, "a").await.unwrap_err();
        assert_eq!((error.kind(), harness.take().len()), (OutcomeUnknown, ATTEMPTS), "{error}");
    }
    let cases: [(u16, Headers); 3] = [(204, &[]), (202, &[]), (200, ID)];
    for (status, headers) in cases {
        harness.intercept(move |_| Some(reply(status, headers, "")));
        assert!(session.remove(&SERVERS, "a").await.unwrap());
    }
}

#[tokio::test(start_paused = true)]
async fn no_reply_of_a_gateway_is_an_empty_list_or_an_item() {
    let (harness, session) = connect("").await;
    for (status, body) in [(404, PAGE), (200, PAGE), (200, ""), (200, r#"{"status": "down"}"#)] {
        harness.intercept(move |_| Some(reply(status, &[], body)));
        let watch = |id| session.read(&NETWORKS, id, Peers::Ids);
        let (first, second) = tokio::join!(watch("a"), watch("b"));
        for error in [
            first.unwrap_err(),
            second.unwrap_err(),
            session.list(&VOLUMES, &[]).await.unwrap_err(),
            session.find(&NETWORKS, "private").await.unwrap_err(),
            session.show(&IMAGES, "a").await.unwrap_err(),
            session.get(ObjectStore, ["a"]).list("objects").await.unwrap_err(),
            session.has_extension("trunk").await.unwrap_err(),
        ] {
            assert_eq!(error.kind(), OutcomeUnknown, "{error}");
        }
    }
}

#[tokio::test(start_paused = true)]
async fn an_outage_is_not_remembered_as_a_lack_of_versions() {
    let (harness, session) = connect("").await;
    harness.intercept(|_| Some(reply(404, &[], PAGE)));
    let error = session.supports(Compute, Microversion(2, 60)).await.unwrap_err();
    assert_eq!(error.kind(), OutcomeUnknown);
    harness.script([]);
    assert!(session.supports(Compute, Microversion(2, 60)).await.unwrap());
}

#[tokio::test(start_paused = true)]
async fn a_404_after_a_redirect_counts_only_for_the_same_resource() {
    let (harness, session) = connect("").await;
    let gone = || reply(404, ID, r#"{"NeutronError": {"type": "NetworkNotFound"}}"#);
    let moved = |location| reply(302, &[("location", location)], "");
    harness.script([moved("/v2.0/networks/a/"), gone()]);
    assert_eq!(session.show(&NETWORKS, "a").await.unwrap(), None);
    harness.script([moved("/login"), gone(), ok(json!({"network": {"id": "a"}}))]);
    assert_eq!(session.show(&NETWORKS, "a").await.unwrap(), Some(json!({"id": "a"})));
}
