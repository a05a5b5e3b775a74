//! A server's metadata. With `If-None-Match` and `Prefer: wait=SECONDS`, the answer is held back
//! until the metadata changes (200) or the time is up (304).
//!
//! There is no `Last-Modified`: os-collect-config would miss a second change in the same second.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use calor_engine::StoreError;
use calor_engine::guest::{
    Endpoint, EndpointKey, EndpointKind, EndpointQuery, Sender, Signal, Token,
};
use calor_model::Value;
use calor_resources::protocol::document;
use sha2::{Digest, Sha256};
use tokio::time::{Instant, timeout_at};

use super::{Guests, Refusal};

const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// How many callers are remembered. Forgetting one costs a write that changes nothing.
const MOST_CALLERS: usize = 100_000;

pub(super) async fn read(
    State(guests): State<Arc<Guests>>,
    Path(token): Path<String>,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let (signal_store, key) = (&*guests.signal_store, Token::presented(&token).key());
    let deadline = Instant::now() + wanted_wait(&headers).min(LONGEST_WAIT);
    let mut listener = signal_store.notifier().listen(key.as_str());
    loop {
        let reader = guests.reader(&key).await?;
        reader.topics().for_each(|topic| listener.add(topic));
        let body = written(&document(signal_store, &reader).await?)?;
        let tag = format!("\"{:.32}\"", hex::encode(Sha256::digest(&body)));
        let is_known = listed(&headers, header::IF_NONE_MATCH)
            .any(|known| known.trim_start_matches("W/") == tag);
        let caching = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-store".to_owned())];
        if !is_known {
            let content_type = [(header::CONTENT_TYPE, "application/json")];
            return Ok((caching, content_type, body).into_response());
        }
        if timeout_at(deadline, listener.notified()).await.is_err() {
            return Ok((StatusCode::NOT_MODIFIED, caching).into_response());
        }
    }
}

impl Guests {
    /// The endpoint of a server that is calling.
    pub(super) async fn reader(&self, key: &EndpointKey) -> Result<Endpoint, Refusal> {
        let reader = self.signal_store.find_one(EndpointQuery::Key(key)).await?;
        let reader = reader
            .filter(|endpoint| endpoint.kind == EndpointKind::Reader)
            .ok_or_else(Refusal::unknown)?;
        self.record_first_call(key).await?;
        Ok(reader)
    }

    /// So that a timeout can tell a guest that never called from one that never finished.
    async fn record_first_call(&self, key: &EndpointKey) -> Result<(), StoreError> {
        let callers = || self.callers.lock();
        if callers().contains(key) {
            return Ok(());
        }
        self.signal_store.deliver(key, Signal::new(Sender::Guest, Value::NULL)).await?;
        let mut callers = callers();
        if callers.len() >= MOST_CALLERS {
            callers.clear();
        }
        callers.insert(key.clone());
        Ok(())
    }
}

/// A guest would run a task with a placeholder for its secrets, so such a document is held back.
pub(super) fn written(document: &Value) -> Result<Vec<u8>, StoreError> {
    let json = serde_json::to_vec(&document.revealed()).ok().filter(|_| document.is_known());
    json.ok_or_else(|| StoreError::Key("the key that opens the metadata is missing".to_owned()))
}

fn wanted_wait(headers: &HeaderMap) -> Duration {
    let seconds = listed(headers, HeaderName::from_static("prefer")).find_map(|preference| {
        let (name, value) = preference.split_once('=')?;
        name.trim().eq_ignore_ascii_case("wait").then(|| value.trim().parse().ok())?
    });
    Duration::from_secs(seconds.unwrap_or_default())
}

/// The items of a header that holds a list.
fn listed(headers: &HeaderMap, name: HeaderName) -> impl Iterator<Item = &str> {
    let values = headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok());
    values.flat_map(|value| value.split(',')).map(str::trim)
}
