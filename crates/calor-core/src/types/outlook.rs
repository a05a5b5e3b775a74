//! What an operation is about to do in one place, for the cloud's side to say whether it fits.

use calor_model::{Address, Problem, Value};

/// One resource is made, changed or deleted.
#[derive(Clone, Debug)]
pub struct Prospect {
    pub address: Address,
    /// As [`super::ResourceType::native_name`]. The properties are in that type's terms.
    pub type_name: String,
    /// What `get_resource` gives for it.
    pub reference: Value,
    /// None if nothing of it is in the cloud.
    pub before: Option<Shape>,
    /// None if it is deleted.
    pub after: Option<Shape>,
    /// If false, less may happen, or some of it may have happened already.
    pub is_certain: bool,
    /// It takes the place of a resource that is there now.
    pub replaces: bool,
    /// It is deleted after all else, and so makes room for nothing.
    pub goes_last: bool,
    /// Its place in each sequence that it is part of, outermost first. Whatever these do not
    /// order may happen at once.
    pub turns: Vec<Turn>,
}

#[derive(Clone, Debug)]
pub struct Shape {
    /// Any part may be unknown.
    pub properties: Value,
    /// It has given up its claims. See [`super::Release::Property`].
    pub is_released: bool,
}

/// A place in a sequence, such as the batches of a rolling group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    pub sequence: usize,
    pub position: usize,
}

/// As an error, why the operation cannot succeed. As a warning, why it may not, or what the cloud
/// would not tell.
#[derive(Clone, Debug)]
pub struct Objection {
    /// The resource into whose properties the problem's path leads.
    pub address: Option<Address>,
    pub problem: Problem,
}

impl Prospect {
    /// Whether it begins only once `other` has ended.
    pub fn follows(&self, other: &Self) -> bool {
        let parting = self.turns.iter().zip(&other.turns).find(|(own, other)| own != other);
        parting.is_some_and(|(own, other)| own.sequence == other.sequence && own > other)
    }
}
