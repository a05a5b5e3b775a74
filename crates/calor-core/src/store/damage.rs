//! Rows that a store holds and cannot read.

use std::fmt;

use calor_model::Address;
use serde::{Deserialize, Serialize};

use crate::RecordId;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DamagedRow {
    pub part: Part,
    /// The row as it is stored, with its secrets sealed.
    pub stored: String,
}

/// What a row is of its stack.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Stack,
    Resource(Address),
    /// A value that several resources hold.
    SharedValue,
    Event(u64),
    Revision(u32),
    Source(u32),
    Endpoint(RecordId),
    Signal,
    Document {
        kind: String,
        id: String,
    },
}

impl fmt::Display for Part {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Stack => formatter.write_str("the top record"),
            Self::Resource(address) => write!(formatter, "the record of `{address}`"),
            Self::SharedValue => formatter.write_str("a value that resources share"),
            Self::Event(number) => write!(formatter, "event {number}"),
            Self::Revision(number) => write!(formatter, "the record of revision {number}"),
            Self::Source(number) => write!(formatter, "the source of revision {number}"),
            Self::Endpoint(_) => formatter.write_str("a guest's endpoint"),
            Self::Signal => formatter.write_str("a guest's signal"),
            Self::Document { kind, id } => write!(formatter, "the `{kind}` record {id}"),
        }
    }
}
