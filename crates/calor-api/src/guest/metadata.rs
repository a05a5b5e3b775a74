//! A server's metadata. With `If-None-Match` and `Prefer: wait=SECONDS`, the answer is held back
//! until the metadata changes (200) or the time is up (304).
//!
//! There is no `Last-Modified`: os-collect-config would miss a second change in the same second.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{Path, RawQuery, State};
use axum::http::{HeaderMap, HeaderName, StatusCode, header};
use axum::response::{IntoResponse, Response};
use calor_engine::StoreError;
use calor_engine::guest::{Endpoint, EndpointKey, EndpointKind, EndpointQuery, Signal, Token};
use calor_model::Value;
use calor_resources::protocol::{Call, document};
use sha2::{Digest, Sha256};
use tokio::time::{Instant, timeout_at};

use super::{Guests, Refusal};

const LONGEST_WAIT: Duration = Duration::from_secs(300);

/// How many callers are remembered. Forgetting one costs a write.
const MOST_CALLERS: usize = 100_000;
/// A call that is like the last is recorded no sooner than this.
const SAME_CALL: Duration = Duration::from_secs(45);

pub(super) async fn read(
    State(guests): State<Arc<Guests>>,
    Path(token): Path<String>,
    RawQuery(query): RawQuery,
    headers: HeaderMap,
) -> Result<Response, Refusal> {
    let (signal_store, key) = (&*guests.signal_store, Token::presented(&token).key());
    let deadline = Instant::now() + wanted_wait(&headers).min(LONGEST_WAIT);
    let mut listener = signal_store.notifier().listen(key.as_str());
    let is_agent = headers.contains_key("calor-agent");
    let moves = query.and_then(|query| query.strip_prefix("move=")?.parse().ok());
    let mut is_first = true;
    loop {
        let reader = guests.reader(&key).await?;
        reader.topics().for_each(|topic| listener.add(topic));
        let document = document(signal_store, &reader).await?;
        let body = written(&document)?;
        let tag = format!("\"{:.32}\"", hex::encode(Sha256::digest(&body)));
        let is_known = listed(&headers, header::IF_NONE_MATCH)
            .any(|known| known.trim_start_matches("W/") == tag);
        if std::mem::take(&mut is_first) || !is_known {
            guests.record_call(&key, Call::status(&document, is_agent, moves));
        }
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
        reader.filter(|endpoint| endpoint.kind == EndpointKind::Reader).ok_or_else(Refusal::unknown)
    }

    /// For time-outs and moves. The guest does not wait for it.
    pub(super) fn record_call(self: &Arc<Self>, key: &EndpointKey, call: Signal) {
        let mut hasher = DefaultHasher::new();
        call.body.to_json().to_string().hash(&mut hasher);
        let (now, hash, mut callers) = (Instant::now(), hasher.finish(), self.callers.lock());
        if callers.get(key).is_some_and(|(known, at)| *known == hash && now - *at < SAME_CALL) {
            return;
        }
        if callers.len() >= MOST_CALLERS {
            callers.clear();
        }
        callers.insert(key.clone(), (hash, now));
        let (guests, key) = (self.clone(), key.clone());
        tokio::spawn(async move {
            if guests.signal_store.set_status(&key, call).await.is_err() {
                guests.callers.lock().remove(&key);
            }
        });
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
