//! Handles, which collect signals from the moment they exist, and the conditions that wait on them.

mod condition;
mod handle;
mod tally;

use std::borrow::Borrow;
use std::collections::HashSet;

use calor_core::ResourceRecord;

use crate::heat::config::is_config;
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

pub(super) fn is_condition(type_name: &str) -> bool {
    ["OS::Heat::WaitCondition", "OS::Heat::SwiftSignal", "AWS::CloudFormation::WaitCondition"]
        .contains(&type_name)
}

/// Those that were given the handle, be it inside a config.
pub(super) fn holders<R: Borrow<ResourceRecord>>(
    handle: &ResourceRecord,
    dependants_of: impl Fn(&ResourceRecord) -> Vec<R>,
) -> Vec<R> {
    let (mut holders, mut seen, mut pending) = (Vec::new(), HashSet::new(), dependants_of(handle));
    while let Some(next) = pending.pop() {
        let record: &ResourceRecord = next.borrow();
        match &*record.implementation {
            name if !seen.insert(record.id) || is_condition(name) => {}
            name if is_config(name) || name == "OS::Heat::Value" => {
                pending.extend(dependants_of(record))
            }
            _ => holders.push(next),
        }
    }
    holders
}
