//! Lists whose filters can be relied on.

use calor_openstack::{Collection, Error, Session};
use serde_json::Value as Json;

/// The items whose fields have exactly these values. Services drop the filters that they do not
/// know and match some others loosely, so each item is checked.
pub(crate) async fn having(
    session: &Session,
    collection: &Collection,
    fields: &[(&str, &str)],
) -> Result<Vec<Json>, Error> {
    let mut items = session.list(collection, fields).await?;
    items.retain(|item| fields.iter().all(|(field, value)| item[field] == *value));
    Ok(items)
}
