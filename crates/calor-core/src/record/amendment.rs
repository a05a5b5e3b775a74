//! A change that was made to a nested stack by itself, behind the back of the stack around it.

use calor_model::{Map, Name, Value};
use serde::{Deserialize, Serialize};

/// It overrules the templates until the whole stack is next updated. A group may keep one longer:
/// see [`crate::Expansion::keeps_amendment`].
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Amendment {
    /// Of a nested template: all its parameters, and the text of another template if it has one.
    Nested { template: Option<Name>, parameters: Value },
    /// Of a group: by member, the properties that differ. Null takes one away.
    Members(Map),
}
