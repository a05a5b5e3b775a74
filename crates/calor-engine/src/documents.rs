//! Records that are kept beside a stack, encrypted whole.

use calor_core::StoreError;
use calor_model::Value;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// A record as a value that the store encrypts.
pub fn to_secret(record: &impl Serialize) -> Result<Value, StoreError> {
    Ok(Value::from(serde_json::to_string(record).map_err(malformed)?).into_secret())
}

/// What [`to_secret`] was given.
pub fn from_secret<T: DeserializeOwned>(value: &Value) -> Result<T, StoreError> {
    if value.is_unknown() {
        return Err(StoreError::Key("a record of the stack is encrypted with another key".into()));
    }
    let mut parser = serde_json::Deserializer::from_str(value.as_str().unwrap_or_default());
    parser.disable_recursion_limit();
    T::deserialize(&mut parser).map_err(malformed)
}

/// The error's own text may quote a secret.
fn malformed(error: serde_json::Error) -> StoreError {
    let source = format!("it does not fit its format: {:?}", error.classify()).into();
    StoreError::Backend { action: "use a record of the stack".to_owned(), source }
}
