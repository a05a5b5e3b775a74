use calor_model::{Address, Name, Value};

/// The resources that the walk has passed, for [`super::ResourceType::consult`].
pub trait Peers {
    /// The one that has this id, or will have it once it is made.
    fn named_by(&self, id: &Value) -> Option<Peer>;
}

#[derive(Clone)]
pub struct Peer {
    pub address: Address,
    pub implementation: Name,
    /// Any part may be unknown.
    pub properties: Value,
    /// Its type's notes; null if it is yet to be made.
    pub data: Value,
    /// The same template or group holds both.
    pub is_sibling: bool,
    /// It is known to be in another region or project.
    pub is_elsewhere: bool,
}
