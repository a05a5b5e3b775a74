//! Groups whose size is a part of their state, and the policies that change it.
//!
//! A signal to a policy is [`weigh`]ed against the stack's records, under the stack's lease. What
//! comes of it is a [`calor_core::Resize`] for an operation to carry out.

mod by_hand;
mod instances;
mod launch_configuration;
mod member_list;
mod policy;
mod resources;
mod signal;
mod size;

use std::sync::Arc;

use calor_core::TypeKind;
use calor_model::schema::TypeSchema;

pub use by_hand::Scalable;
pub(crate) use launch_configuration::check_block_devices;
pub use policy::{is_policy, policy_of};
pub use signal::{Verdict, unrest, weigh};
pub use size::{cooldown_end, is_group};

use crate::heat::resource;
use crate::software::Guests;

pub(crate) fn kind(schema: &'static TypeSchema, guests: &Arc<Guests>) -> Option<TypeKind> {
    let name = schema.name.as_str();
    if let Some(terms) = policy::Terms::of(name) {
        return Some(resource(policy::Policy { schema, terms, guests: guests.clone() }));
    }
    if name == launch_configuration::NAME {
        return Some(resource(launch_configuration::LaunchConfiguration(schema)));
    }
    let terms = size::Terms::of(name)?;
    Some(TypeKind::Group(match name {
        size::OF_RESOURCES => Arc::new(resources::ResourceFleet { schema, terms }),
        _ => Arc::new(instances::InstanceFleet { schema, terms }),
    }))
}
