//! What a type is asked, so that a plan can say which scripts will run, and what stands in their way.

use calor_model::{Address, Value};

use super::Diff;
use crate::ResourceRecord;

/// A step that a plan has for an installation. Any part of the new properties may be unknown.
#[derive(Clone, Copy)]
pub enum Occasion<'a> {
    Create(&'a Value),
    Update(&'a ResourceRecord, &'a Diff),
    /// It is not wanted on its host any more.
    Delete(&'a ResourceRecord),
    /// It is deleted for a successor, or by a rollback.
    Displace(&'a ResourceRecord),
}

/// Gives the address of the stack's resource that has this id, or will have it.
pub type Addresses<'a> = &'a dyn Fn(&Value) -> Option<Address>;

/// Gives the properties that the stack's resource with this id has, or is to be made with.
pub type Foreseen<'a> = &'a (dyn Fn(&Value) -> Option<Value> + Sync);

/// A warning. A plan gives it once, after the names of all the resources that it is about.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Caution {
    pub message: String,
    pub hint: String,
}
