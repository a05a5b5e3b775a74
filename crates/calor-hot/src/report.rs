//! What diagnostics are collected in, and worded with.

use calor_model::Value;
pub(crate) use calor_source::{Report, one_of};

/// `key` in backticks, unless the map or text that it comes from is secret.
pub(crate) fn quoted(key: &str, owner: &Value) -> String {
    format!("`{}`", if owner.is_secret() { calor_model::MASK } else { key })
}
