//! A scaling group's members, as Heat's callers tell them apart: by name, and by age.

use std::time::Duration;

use calor_engine::{ChangeAction, Plan, ResourceRecord};
use calor_model::Name;
use calor_resources::scaling;
use jiff::Timestamp;

use super::Service;
use crate::error::Result;

/// The letters of Heat's short ids, in the order in which they sort.
const DIGITS: &[u8; 32] = b"234567abcdefghijklmnopqrstuvwxyz";
/// Of a name's twelve letters, those that stand for the member's number.
const NUMBER_LETTERS: usize = 5;

/// What the API calls the resource `name` of `module`. Callers look a member up by its name alone,
/// so that begins with a part of its group's id. Names sort as the members' numbers do.
pub(crate) fn shown_name(module: Option<&ResourceRecord>, name: &str) -> Option<Name> {
    let group = module.filter(|module| scaling::is_group(module))?;
    // Members that came from Heat have such names already.
    let number = name.parse::<u32>().ok()? as usize;
    let letters = (0..NUMBER_LETTERS).rev().map(|at| char::from(DIGITS[(number >> (5 * at)) & 31]));
    Some(group.short_id().chars().skip(NUMBER_LETTERS).chain(letters).collect::<String>().into())
}

impl Service {
    /// The API's times are whole seconds, and callers choose by them which member goes. So nothing
    /// is added to a stack with a scaling group in the second in which it last got a resource.
    pub(super) async fn keep_ages_apart(&self, plan: &Plan) -> Result<()> {
        let makes = |action| matches!(action, ChangeAction::Create | ChangeAction::Replace);
        let adds =
            plan.changes.iter().any(|it| makes(it.action) && it.address.as_str().contains('.'));
        let Some(stack) = plan.stack.as_ref().filter(|_| adds) else { return Ok(()) };
        let (records, now) = (self.store.resources(stack.id).await?, Timestamp::now());
        let is_fresh = |record: &ResourceRecord| record.created_at.as_second() == now.as_second();
        if records.iter().any(scaling::is_group) && records.iter().any(is_fresh) {
            let past = u64::from(now.subsec_millisecond().unsigned_abs());
            tokio::time::sleep(Duration::from_millis(1001 - past)).await;
        }
        Ok(())
    }
}
