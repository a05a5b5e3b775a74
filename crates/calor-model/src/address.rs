use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

/// A resource's path from the top of its stack, such as `fleet.3.server`.
///
/// A name that holds a dot or a quote is quoted, so different paths never read alike.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Address(Arc<str>);

impl Address {
    /// The address of the resource `name` inside `parent`, or at the top.
    pub fn new(parent: Option<&Address>, name: &str) -> Self {
        let prefix = parent.map(|parent| format!("{parent}.")).unwrap_or_default();
        if name.is_empty() || name.contains(['.', '"']) {
            Self(format!("{prefix}{name:?}").into())
        } else {
            Self((prefix + name).into())
        }
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Whether `other` is this resource or lies inside it.
    pub fn contains(&self, other: &Address) -> bool {
        other.0.strip_prefix(&*self.0).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }
}

/// Takes an address as calor prints it.
impl From<&str> for Address {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&self.0)
    }
}
