use calor_engine::{Document, Store};
use calor_sandbox::Account;
use secrecy::ExposeSecret;
use serde_json::json;

use crate::harness::{Browser, Harness, request};

const NOTHING: &str = "resources: {nothing: {type: OS::Heat::None}}";
const VIEWS: [&str; 6] = ["", "/timeline", "/resources", "/events", "/outputs", "/drift"];
const CHANGES: [&str; 4] = ["/drift", "/update/form", "/update/plan", "/update/start"];

#[tokio::test]
async fn each_route_keeps_to_the_project_and_the_role() {
    let harness = Harness::start(json!({})).await;
    let stack = harness.signed_in(Account::Member).await.launch("private", NOTHING).await;
    let users = [
        (harness.anonymous(), 303, 401),
        (harness.signed_in(Account::Other).await, 404, 404),
        (harness.signed_in(Account::Reader).await, 200, 403),
    ];
    for (browser, reading, changing) in users {
        for view in VIEWS {
            assert_eq!(browser.get(&format!("{stack}{view}")).await.status, reading, "{view}");
        }
        for path in CHANGES {
            assert_eq!(
                browser.post(&format!("{stack}{path}"), "{}").await.status,
                changing,
                "{path}"
            );
        }
        assert_eq!(browser.get("/console/").await.html.contains(&stack), reading == 200);
    }
    let reader = harness.signed_in(Account::Reader).await;
    assert_eq!(reader.get("/console/launch").await.status, 403);
    assert_eq!(reader.post("/console/launch/plan", request("mine", NOTHING)).await.status, 403);

    let admin = harness.signed_in(Account::Admin).await;
    assert!(admin.get("/console").await.html.contains(&stack));
    admin.post(&format!("{stack}/drift"), "").await.says("The cloud matches the record");
    for path in ["/console/stacks/%FF", "/console/stacks/%00/update", "/console/nowhere"] {
        assert_eq!(admin.get(path).await.status, 404, "{path}");
    }
}

#[tokio::test]
async fn a_session_holds_on_every_replica_until_it_is_closed() {
    let harness = Harness::start(json!({})).await;
    let first = harness.signed_in(Account::Member).await;
    let mut second: Browser = first.clone();
    second.origin = harness.add_replica().await;
    second.get("/console/").await.ok().says("member of sandbox");

    let sessions = harness.store.documents().list("console_session", "console").await.unwrap();
    let [Document { id, body, .. }] = &sessions[..] else { panic!("{sessions:?}") };
    assert_eq!(
        body.entries().keys().map(|key| &**key).collect::<Vec<_>>(),
        ["user", "token", "ends"]
    );
    assert!(body["token"].is_secret() && !first.cookie.contains(id));

    assert_eq!(second.post("/console/sign-out", "").await.status, 303);
    assert_eq!(
        first.get("/console/launch").await.header("location"),
        "/console/sign-in?next=%2Flaunch"
    );
}

#[tokio::test]
async fn sessions_end_and_do_not_pile_up() {
    let harness = Harness::start(json!({})).await;
    let (browser, document_store) =
        (harness.signed_in(Account::Reader).await, harness.store.documents());
    let session = document_store.list("console_session", "console").await.unwrap().remove(0);
    let ended = Document { body: session.body.with("ends", 1_i64), ..session };
    document_store.put("console_session", ended).await.unwrap();
    assert_eq!(browser.get("/console/").await.status, 303);
    for _ in 0..22 {
        harness.signed_in(Account::Member).await;
    }
    assert_eq!(document_store.list("console_session", "console").await.unwrap().len(), 20);
}

#[tokio::test]
async fn signing_in_takes_good_credentials_and_leads_only_to_the_console() {
    let harness = Harness::start(json!({})).await;
    let (browser, form) = (harness.anonymous(), harness.form(Account::Member));
    let refused = browser.post("/console/sign-in", format!("{form}-mistyped")).await;
    assert_eq!((refused.status, refused.header("set-cookie")), (401, ""));
    assert!(!refused.html.contains("mistyped"));

    let token = harness.session(Account::Member).token().await.unwrap();
    let by_token = format!("method=token&secret={}", token.expose_secret());
    for (next, location) in [
        ("/launch", "/console/launch"),
        ("https://elsewhere.invalid/", "/console/"),
        ("/%0D%0Ax", "/console/"),
    ] {
        let reply = browser.post("/console/sign-in", format!("{by_token}&next={next}")).await;
        assert_eq!(reply.header("location"), location);
        assert!(reply.header("set-cookie").ends_with("; Path=/console; HttpOnly; SameSite=Strict"));
    }
}

#[tokio::test]
async fn other_sites_are_refused() {
    let harness = Harness::start(json!({"public_url": "https://calor.invalid/heat"})).await;
    let browser = harness.signed_in(Account::Member).await;
    let (own, named) = (("origin", "https://calor.invalid"), ("host", "calor.invalid"));
    let foreign = ("sec-fetch-site", "cross-site");
    type Headers<'a> = &'a [(&'a str, &'a str)];
    let cases: [(&str, Headers<'_>, u16); 10] = [
        ("POST", &[named, own], 200),
        ("POST", &[], 403),
        ("POST", &[("origin", "null")], 403),
        ("POST", &[("origin", "http://127.0.0.1:1")], 403),
        ("POST", &[named, ("origin", "https://calor.invalid.other.invalid")], 403),
        ("POST", &[("host", "rebound.invalid"), ("origin", "http://rebound.invalid")], 403),
        ("GET", &[("host", "rebound.invalid")], 403),
        ("GET", &[foreign, ("sec-fetch-dest", "iframe")], 403),
        ("GET", &[("sec-fetch-site", "same-site"), ("sec-fetch-dest", "script")], 403),
        ("GET", &[foreign, ("sec-fetch-dest", "document")], 200),
    ];
    for (method, headers, status) in cases {
        let path = if method == "GET" { "/console/" } else { "/console/launch/form" };
        let reply = browser.send(method, path, headers, request("a", NOTHING)).await;
        assert_eq!(reply.status, status, "{method} {headers:?}");
        let policy = reply.header("content-security-policy");
        assert!(
            policy.starts_with("default-src 'none'") && policy.ends_with("frame-ancestors 'none'")
        );
        assert_eq!(reply.header("cache-control"), "no-store");
    }

    let reply = browser.post("/console/sign-in", harness.form(Account::Member)).await;
    assert!(
        reply.header("set-cookie").ends_with("/heat/console; HttpOnly; SameSite=Strict; Secure")
    );
    for link in browser.get("/console/").await.all(r#"(?:src|href|action)="([^#?].*?)""#) {
        let path = link.strip_prefix("/heat").unwrap();
        assert!(!path.contains("/assets/") || browser.get(path).await.status == 200, "{link}");
    }
}

#[tokio::test]
async fn a_service_with_no_authentication_asks_for_none() {
    let harness = Harness::start(json!({"authentication": "none"})).await;
    let page = harness.anonymous().get("/console/").await.ok();
    assert!(!page.text().contains("Sign out"));
}
