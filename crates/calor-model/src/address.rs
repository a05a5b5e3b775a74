use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::Name;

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

    /// The names on the path, unless it is not spelled as [`Address::new`] spells one.
    pub fn names(&self) -> Option<Vec<Name>> {
        let (mut names, mut name, mut is_quoted) = (Vec::new(), String::new(), false);
        let mut letters = self.0.chars().chain(['.']);
        while let Some(letter) = letters.next() {
            match (letter, is_quoted) {
                ('"', _) => is_quoted = !is_quoted,
                ('\\', true) => name.extend(letters.next()),
                ('.', false) => names.push(Name::from(std::mem::take(&mut name))),
                _ => name.push(letter),
            }
        }
        let spelled =
            names.iter().fold(None, |parent, name| Some(Self::new(parent.as_ref(), name)));
        (spelled.as_ref() == Some(self)).then_some(names)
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
