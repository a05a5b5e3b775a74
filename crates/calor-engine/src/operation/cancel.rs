//! Cancels an operation from outside its process.

use calor_core::{Document, Message, OnFailure, StackRecord, Store, StoreError};
use calor_model::Value;

const KIND: &str = "cancel";

/// Asks the stack's operation to stop, and then to do this. A message reaches only the present
/// holder, who may be dead, so the request is stored too: whoever goes on with the operation obeys it.
pub async fn cancel(
    store: &dyn Store,
    stack: &StackRecord,
    then: OnFailure,
) -> Result<(), StoreError> {
    let rollback = then == OnFailure::RollBack;
    if let Some(operation) = stack.unfinished() {
        let body = Value::map([
            ("serial", Value::from(stack.serial.cast_signed())),
            ("rollback", rollback.into()),
            ("of_rollback", operation.is_rolling_back.into()),
        ]);
        let id = stack.id.to_string();
        store.documents().put(KIND, Document { owner: id.clone(), id, body }).await?;
    }
    store.send(&stack.key, Message::Cancel { rollback }).await
}

/// The stored request, if it was meant for the unfinished operation in its present phase.
pub(crate) async fn cancel_request(
    store: &dyn Store,
    stack: &StackRecord,
) -> Result<Option<OnFailure>, StoreError> {
    let stored = store.documents().get(KIND, &stack.id.to_string()).await?;
    let Some((operation, Document { body, .. })) = stack.unfinished().zip(stored) else {
        return Ok(None);
    };
    let is_set = |name: &str| body[name].as_bool() == Some(true);
    let is_meant = body["serial"].as_i64().map(i64::cast_unsigned) >= Some(operation.since)
        && is_set("of_rollback") == operation.is_rolling_back;
    Ok(is_meant.then(|| OnFailure::roll_back_if(is_set("rollback"))))
}
