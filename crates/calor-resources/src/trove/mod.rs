//! Trove's database instance.

mod contents;
mod instance;
mod rules;

use crate::cloud::Definition;

pub(crate) const TYPES: &[&Definition] = &[&Definition {
    stores_data: true,
    validate: rules::validate,
    relations: rules::relations,
    assess: rules::assess,
    // Where the operator has Trove enable `root`, the creating reply has its password.
    secret_fields: &["password"],
    holds_data: true,
    ..Definition::new("OS::Trove::Instance", &instance::REST)
}];
