//! Puts a member's name in place of the index variable.

use calor_model::{Data, Value};

/// A value with the places of the variable found once, so that members share all the rest.
pub(super) enum Indexed<'a> {
    Shared(&'a Value),
    /// The text, and its pieces between occurrences of the variable.
    Text(&'a Value, Vec<&'a str>),
    /// A list or a map, and its children.
    Collection(&'a Value, Vec<Indexed<'a>>),
}

impl<'a> Indexed<'a> {
    pub(super) fn new(value: &'a Value, variable: &str) -> Self {
        if let Data::String(text) = value.data()
            && text.contains(variable)
        {
            return Self::Text(value, text.split(variable).collect());
        }
        let children: Vec<_> = value.children().map(|child| Self::new(child, variable)).collect();
        if children.iter().all(|child| matches!(child, Self::Shared(_))) {
            Self::Shared(value)
        } else {
            Self::Collection(value, children)
        }
    }

    pub(super) fn named(&self, name: &str) -> Value {
        match self {
            Self::Shared(value) => (*value).clone(),
            Self::Text(value, pieces) => Value::from(pieces.join(name)).marked_like(value),
            Self::Collection(value, children) => {
                let mut children = children.iter();
                value.map_children(|_| children.next().map(|child| child.named(name)).into())
            }
        }
    }

    /// About how many bytes each member has to itself.
    pub(super) fn cost(&self) -> usize {
        match self {
            Self::Shared(_) => 0,
            Self::Text(value, _) => value.weight(),
            Self::Collection(_, children) => {
                children.iter().map(|child| size_of::<Value>() + child.cost()).sum()
            }
        }
    }
}
