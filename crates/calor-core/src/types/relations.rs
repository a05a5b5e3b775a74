use calor_model::{Name, Value};

use crate::Place;

/// How a resource bears on others in ways that no template spells out.
#[derive(Clone, Debug, Default)]
pub struct Relations {
    pub provides: Vec<Topic>,
    /// It is made after, and deleted before, whatever provides these anywhere in the stack,
    /// unless the template orders the two the other way.
    pub awaits: Vec<Topic>,
    /// Ids of the parents that take one change at a time, such as the server of an attachment.
    /// A resource always queues on its own physical id too.
    pub queues: Vec<Value>,
    pub claims: Vec<Claim>,
    /// It is an *installation*: software on the machines with these ids, known or not. What leaves
    /// a host is deleted before anything is made or changed there, and a rebuild wipes it. An id
    /// that no resource has, or null, is a host that always stays.
    pub hosts: Vec<Value>,
}

/// Something to wait for, such as "the subnets" of one network.
#[derive(Clone, Debug)]
pub struct Topic {
    pub name: &'static str,
    /// An id, known or not, taken unchanged from the properties; or null for the whole stack.
    pub subject: Value,
}

/// Something that only one resource can hold at a time, such as a fixed address. When a resource
/// needs what one on its way out still holds, the engine takes it from that one first.
#[derive(Clone, Debug)]
pub struct Claim {
    /// Equal for all who want the same thing, whatever their type.
    pub key: String,
    /// For the plan: "address 10.0.0.5".
    pub description: String,
    pub release: Release,
    /// The id of what it is a part of, such as an address's network; otherwise empty.
    pub parent: String,
}

impl Claim {
    /// Whether equal claims in these places are to the same thing, as where regions share Keystone.
    pub fn spans(&self, one: &Place, other: &Place) -> bool {
        one.shares_id(other, &self.parent)
    }
}

/// How the holder of a claim gives it up.
#[derive(Clone, Debug)]
pub enum Release {
    /// It is deleted ahead of clean-up.
    Delete,
    /// [`crate::ResourceType::release`] is called. If the holder is wanted again, an update that
    /// lists this property as changed restores it.
    Property(Name),
}
