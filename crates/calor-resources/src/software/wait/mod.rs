//! Handles, which collect signals from the moment they exist, and the conditions that wait on them.

mod condition;
mod handle;
mod tally;

pub(super) use condition::Condition;
pub(super) use handle::Handle;

/// A handle's note of its inbox.
const INBOX: &str = "inbox";

/// The family that a handle belongs to, which says how signals to it are written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Dialect {
    Heat,
    Aws,
    Swift,
}

impl Dialect {
    pub(super) fn of(handle_type: &str) -> Option<Self> {
        Some(match handle_type {
            "OS::Heat::WaitConditionHandle" => Self::Heat,
            "AWS::CloudFormation::WaitConditionHandle" | handle::RENEWED => Self::Aws,
            "OS::Heat::SwiftSignalHandle" => Self::Swift,
            _ => return None,
        })
    }
}
