//! Guests that were set up by their stack's former owner, and may still poll it.

use calor_core::guest::{EndpointQuery, Owner, SignalStore};
use calor_core::{ResourceRecord, StackId, StoreError};
use calor_model::Value;

use crate::cloud::Text;

/// A server's note of what its guest polled when it was adopted.
pub(super) const FORMER_SOURCE: &str = "former_source";

/// What the server's guest was told to poll by its former owner, unless it has called calor since.
pub async fn former_source(
    signal_store: &(dyn SignalStore + 'static),
    stack: StackId,
    server: &ResourceRecord,
) -> Result<Option<String>, StoreError> {
    let Some(source) = server.data[FORMER_SOURCE].text() else { return Ok(None) };
    let has_called = match signal_store
        .find_one(EndpointQuery::Owner(Owner { stack, record: server.id }))
        .await?
    {
        Some(reader) => signal_store.status(&reader.key).await?.is_some(),
        None => false,
    };
    Ok((!has_called).then(|| source.to_owned()))
}

/// Describes what these settings of os-collect-config poll, without their credentials.
pub(super) fn source_in(settings: &Value) -> String {
    let is_used =
        |name: &&str| settings["collectors"].items().iter().any(|used| used.str() == *name);
    match ["cfn", "heat", "zaqar"].into_iter().find(is_used) {
        Some("cfn") => format!("heat-api-cfn at {}", settings["cfn"]["metadata_url"].str()),
        Some("heat") => "Heat's API, as a user of its stack domain".to_owned(),
        Some(_) => "a queue in Zaqar".to_owned(),
        None => "the service that made it".to_owned(),
    }
}
