use std::path::PathBuf;
use std::sync::Arc;

use calor_engine::mail::{Mail, MailKind, Owner, PostOffice, SIGNAL_BYTES, Token};
use calor_engine::{MemoryStore, RecordId, StackId, Store};
use calor_model::Value;
use reqwest::{Client, Method, RequestBuilder, StatusCode};
use serde_json::json;

struct Endpoint {
    post: Arc<dyn PostOffice>,
    base: String,
    client: Client,
}

impl Endpoint {
    #[expect(deprecated, reason = "no TLS is spoken here, but the client wants a provider")]
    async fn start(agent: Option<PathBuf>) -> Self {
        rustls::crypto::ring::default_provider().install_default().ok();
        let post = MemoryStore::default().post_office();
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let base = format!("http://{}/guest", listener.local_addr().unwrap());
        tokio::spawn(
            axum::serve(listener, calor_api::guest::router(post.clone(), agent)).into_future(),
        );
        Self { post, base, client: Client::builder().no_proxy().build().unwrap() }
    }

    /// The token is the text given.
    async fn put(&self, record: u64, token: &str, kind: MailKind, content: serde_json::Value) {
        let (key, board) = (Token::presented(token).key(), Some("board".to_owned()));
        let mail = Mail { key, kind, board, content: content.into(), notes: Value::NULL };
        let owner = Owner { stack: StackId(uuid::Uuid::nil()), record: RecordId(record) };
        self.post.put(owner, Some(mail)).await.unwrap();
    }

    fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}/{path}", self.base))
    }

    async fn signal(&self, token: &str, body: impl Into<reqwest::Body>) -> StatusCode {
        let request = self.request(Method::POST, &format!("signal/{token}"));
        request.body(body).send().await.unwrap().status()
    }

    async fn bodies(&self, token: &str) -> Vec<serde_json::Value> {
        let signals = self.post.signals(&Token::presented(token).key(), 0).await.unwrap();
        signals.iter().map(|signal| signal.body.to_json()).collect()
    }
}

#[tokio::test]
async fn metadata_lists_the_tasks_by_name_and_answers_head() {
    let endpoint = Endpoint::start(None).await;
    endpoint.put(1, "server", MailKind::Reader, json!({"role": "web"})).await;
    endpoint.put(2, "a", MailKind::Task, json!({"name": "step2"})).await;
    endpoint.put(3, "b", MailKind::Task, json!({"name": "step10"})).await;
    assert!(endpoint.bodies("server").await.is_empty());

    let head = endpoint.request(Method::HEAD, "metadata/server").send().await.unwrap();
    let get = endpoint.request(Method::GET, "metadata/server").send().await.unwrap();
    assert_eq!(head.headers()["etag"], get.headers()["etag"]);
    assert_eq!(
        get.json::<serde_json::Value>().await.unwrap(),
        json!({"role": "web", "deployments": [{"name": "step10"}, {"name": "step2"}]})
    );
    assert_eq!(endpoint.bodies("server").await.len(), 1, "only the first call is recorded");
}

#[tokio::test]
async fn a_long_poll_ends_with_a_change_or_with_its_time() {
    let endpoint = Endpoint::start(None).await;
    endpoint.put(1, "server", MailKind::Reader, json!({})).await;
    let read = || endpoint.request(Method::GET, "metadata/server");
    let tag = read().send().await.unwrap().headers()["etag"].clone();
    let poll = |wait: &str| read().header("if-none-match", &tag).header("prefer", wait).send();

    for wait in ["wait=0", "wait=soon", "respond-async"] {
        assert_eq!(poll(wait).await.unwrap().status(), StatusCode::NOT_MODIFIED);
    }
    let held = tokio::spawn(poll("respond-async, wait=18446744073709551615"));
    assert_eq!(poll("wait=1").await.unwrap().status(), StatusCode::NOT_MODIFIED);
    assert!(!held.is_finished());
    endpoint.put(2, "run", MailKind::Task, json!({"name": "new"})).await;
    let changed = held.await.unwrap().unwrap();
    assert_ne!(changed.headers()["etag"], tag);
    assert_eq!(changed.text().await.unwrap(), r#"{"deployments":[{"name":"new"}]}"#);
}

#[tokio::test]
async fn only_the_first_sound_answer_to_a_run_counts() {
    let endpoint = Endpoint::start(None).await;
    endpoint.put(1, "first", MailKind::Task, json!({})).await;
    for malformed in ["{", "[1]", "\"text\"", &"[".repeat(100_000)] {
        assert_eq!(endpoint.signal("first", malformed.to_owned()).await, StatusCode::BAD_REQUEST);
    }
    let oversized = " ".repeat(SIGNAL_BYTES + 1);
    assert_eq!(endpoint.signal("first", oversized).await, StatusCode::PAYLOAD_TOO_LARGE);
    assert_eq!(endpoint.signal("first", r#"{"n": 1}"#).await, StatusCode::OK);
    assert_eq!(endpoint.signal("first", r#"{"n": 2}"#).await, StatusCode::OK);
    assert_eq!(endpoint.bodies("first").await, [json!({"n": 1})]);

    endpoint.put(1, "second", MailKind::Task, json!({})).await;
    assert_eq!(endpoint.signal("first", "").await, StatusCode::NOT_FOUND);
    assert!(endpoint.bodies("second").await.is_empty());
}

#[tokio::test]
async fn a_token_is_good_for_one_thing_and_a_wrong_one_learns_nothing() {
    let endpoint = Endpoint::start(None).await;
    endpoint.put(1, "server", MailKind::Reader, json!({})).await;
    endpoint.put(2, "handle", MailKind::Collector, json!({})).await;
    let mut answers = Vec::new();
    for (method, path) in [
        (Method::GET, "metadata/guess"),
        (Method::GET, "metadata/handle"),
        (Method::PUT, "signal/guess"),
        (Method::POST, "signal/server"),
    ] {
        let answer = endpoint.request(method, path).body("{").send().await.unwrap();
        answers.push((answer.status(), answer.text().await.unwrap()));
    }
    answers.dedup();
    assert!(matches!(answers[..], [(StatusCode::NOT_FOUND, _)]), "{answers:?}");
}

#[tokio::test]
async fn the_agent_is_served_if_it_is_there() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("calor-agent");
    let endpoint = Endpoint::start(Some(path.clone())).await;
    let fetch = || endpoint.request(Method::GET, "calor-agent").send();
    assert_eq!(fetch().await.unwrap().status(), StatusCode::NOT_FOUND);
    std::fs::write(path, "executable").unwrap();
    assert_eq!(fetch().await.unwrap().text().await.unwrap(), "executable");
}
