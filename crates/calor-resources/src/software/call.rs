//! A server's last call for its metadata, which is the status of its endpoint.

use calor_core::StoreError;
use calor_core::guest::{EndpointKey, Sender, Signal, SignalStore};
use calor_model::Value;
use jiff::Timestamp;

use crate::cloud::Text;

/// Enough of a run's id to tell it from the server's others.
const ID_LENGTH: usize = 8;

pub struct Call {
    pub(super) time: Timestamp,
    body: Value,
}

impl Call {
    /// `document` is what the caller is given, and `moves` the number in its URL. A `calor-agent`
    /// says so if it can follow a URL's certificate, tell of progress and end a run.
    pub fn status(document: &Value, is_agent: bool, moves: Option<i64>) -> Signal {
        let runs = document["deployments"].items().iter().map(|run| short(run["id"].str()));
        let body =
            [("runs", Value::list(runs)), ("is_agent", is_agent.into()), ("moves", moves.into())];
        Signal::new(Sender::Guest, Value::map(body))
    }

    pub(super) async fn last(
        signal_store: &dyn SignalStore,
        reader: &EndpointKey,
    ) -> Result<Option<Self>, StoreError> {
        Ok(signal_store.status(reader).await?.map(|it| Self { time: it.time, body: it.body }))
    }

    pub(super) fn is_agent(&self) -> bool {
        self.body["is_agent"].as_bool() == Some(true)
    }

    pub(super) fn moves(&self) -> Option<i64> {
        self.body["moves"].as_i64()
    }

    pub(super) fn has_fetched(&self, run_id: &str) -> bool {
        self.body["runs"].items().iter().any(|run| run.str() == short(run_id))
    }
}

fn short(id: &str) -> &str {
    id.get(..ID_LENGTH).unwrap_or(id)
}
