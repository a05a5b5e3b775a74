use std::path::PathBuf;
use std::sync::Arc;

use calor_engine::guest::{Endpoint, EndpointKind, Owner, SIGNAL_BYTES, SignalStore, Token};
use calor_engine::{MemoryStore, RecordId, StackId, Store};
use calor_model::Value;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::json;

struct GuestServer {
    signal_store: Arc<dyn SignalStore>,
    base: String,
    client: Client,
}

impl GuestServer {
    #[expect(deprecated, reason = "no TLS is spoken here, but the client wants a provider")]
    async fn start(agent: Option<PathBuf>) -> Self {
        rustls::crypto::ring::default_provider().install_default().ok();
        let signal_store = MemoryStore::default().signal_store();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}/guest", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, calor_api::guest::router(signal_store.clone(), agent))
                .into_future(),
        );
        Self { signal_store, base, client: Client::builder().no_proxy().build().unwrap() }
    }

    /// The token is the text given.
    async fn put(&self, record: u64, token: &str, kind: EndpointKind, content: serde_json::Value) {
        let (key, server_key) = (Token::presented(token).key(), Some("board".to_owned()));
        let endpoint =
            Endpoint { key, kind, server_key, content: content.into(), notes: Value::NULL };
        let owner = Owner { stack: StackId(uuid::Uuid::nil()), record: RecordId(record) };
        self.signal_store.put(owner, Some(endpoint)).await.unwrap();
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/{path}", self.base))
    }

    async fn signal(&self, token: &str, body: impl Into<reqwest::Body>) -> StatusCode {
        let request = self.request(Method::POST, &format!("signal/{token}"));
        request.body(body).send().await.unwrap().status()
    }

    async fn bodies(&self, token: &str) -> Vec<serde_json::Value> {
        let signals = self.signal_store.signals(&Token::presented(token).key(), 0).await.unwrap();
        signals.iter().map(|signal| signal.body.to_json()).collect()
    }
}

#[tokio::test]
async fn metadata_lists_the_tasks_by_name_and_answers_head() {
    let server = GuestServer::start(None).await;
    server.put(1, "server", EndpointKind::Reader, json!({"role": "web"})).await;
    server.put(2, "a", EndpointKind::Task, json!({"name": "step2"})).await;
    server.put(3, "b", EndpointKind::Task, json!({"name": "step10"})).await;
    let key = Token::presented("server").key();
    let called = server.signal_store.notifier().listen(&key.status_topic());
    assert!(server.signal_store.status(&key).await.unwrap().is_none());

    let head = server.request(Method::HEAD, "metadata/server").send().await.unwrap();
    let get = server.request(Method::GET, "metadata/server").send().await.unwrap();
    assert_eq!(head.headers()["etag"], get.headers()["etag"]);
    assert_eq!(
        get.json::<serde_json::Value>().await.unwrap(),
        json!({"role": "web", "deployments": [{"name": "step10"}, {"name": "step2"}]})
    );
    called.notified().await;
    assert!(server.signal_store.status(&key).await.unwrap().is_some());
}

#[tokio::test]
async fn a_long_poll_ends_with_a_change_or_with_its_time() {
    let server = GuestServer::start(None).await;
    server.put(1, "server", EndpointKind::Reader, json!({})).await;
    let read = || server.request(Method::GET, "metadata/server");
    let tag = read().send().await.unwrap().headers()["etag"].clone();
    let poll = |wait: &str| read().header("if-none-match", &tag).header("prefer", wait).send();

    for wait in ["wait=0", "wait=soon", "respond-async"] {
        assert_eq!(poll(wait).await.unwrap().status(), StatusCode::NOT_MODIFIED);
    }
    let held = tokio::spawn(poll("respond-async, wait=18446744073709551615"));
    assert_eq!(poll("wait=1").await.unwrap().status(), StatusCode::NOT_MODIFIED);
    assert!(!held.is_finished());
    server.put(2, "run", EndpointKind::Task, json!({"name": "new"})).await;
    let changed = held.await.unwrap().unwrap();
    assert_ne!(changed.headers()["etag"], tag);
    assert_eq!(changed.text().await.unwrap(), r#"{"deployments":[{"name":"new"}]}"#);
}

#[tokio::test]
async fn only_the_first_sound_answer_to_a_run_counts() {
    let server = GuestServer::start(None).await;
    server.put(1, "first", EndpointKind::Task, json!({})).await;
    for malformed in ["{", "[1]", "\"text\"", &"[".repeat(100_000)] {
        assert_eq!(server.signal("first", malformed.to_owned()).await, StatusCode::BAD_REQUEST);
    }
    let oversized = " ".repeat(SIGNAL_BYTES + 1);
    assert_eq!(server.signal("first", oversized).await, StatusCode::PAYLOAD_TOO_LARGE);
    assert_eq!(server.signal("first", r#"{"n": 1}"#).await, StatusCode::OK);
    assert_eq!(server.signal("first", r#"{"n": 2}"#).await, StatusCode::OK);
    assert_eq!(server.bodies("first").await, [json!({"n": 1})]);

    server.put(1, "second", EndpointKind::Task, json!({})).await;
    assert_eq!(server.signal("first", "").await, StatusCode::NOT_FOUND);
    assert!(server.bodies("second").await.is_empty());
}

#[tokio::test]
async fn a_token_is_good_for_one_thing_and_a_wrong_one_learns_nothing() {
    let server = GuestServer::start(None).await;
    server.put(1, "server", EndpointKind::Reader, json!({})).await;
    server.put(2, "handle", EndpointKind::Collector, json!({})).await;
    let mut answers = Vec::new();
    for (method, path) in [
        (Method::GET, "metadata/guess"),
        (Method::GET, "metadata/handle"),
        (Method::PUT, "signal/guess"),
        (Method::POST, "signal/server"),
        (Method::PUT, "progress/server"),
        (Method::PUT, "progress/handle"),
    ] {
        let answer = server.request(method, path).body("{").send().await.unwrap();
        answers.push((answer.status(), answer.text().await.unwrap()));
    }
    answers.dedup();
    assert!(matches!(answers[..], [(StatusCode::NOT_FOUND, _)]), "{answers:?}");
}

#[tokio::test]
async fn the_agent_is_served_if_it_is_there() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calor-agent");
    let server = GuestServer::start(Some(path.clone())).await;
    let fetch = || server.request(Method::GET, "calor-agent").send();
    assert_eq!(fetch().await.unwrap().status(), StatusCode::NOT_FOUND);
    std::fs::write(path, "executable").unwrap();
    assert_eq!(fetch().await.unwrap().text().await.unwrap(), "executable");
}
