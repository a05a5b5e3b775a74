//! Who a scaling group's members are, and the order in which they change.

use std::collections::HashSet;

use calor_core::{Expansion, Group};
use calor_model::{Name, Problem, Value};

use super::size::{LEAVING, Terms};
use crate::heat::group::{batches, check_room};

pub(super) struct MemberList {
    /// The members in order, and then the temporary ones.
    pub names: Vec<Name>,
    /// All but its `members`.
    pub expansion: Expansion,
}

impl MemberList {
    /// `existing` is oldest first. `rolling` has the `min_in_service`, `max_batch_size` and
    /// `pause_time` for when the members change.
    pub(super) fn draw_up(
        group: &Group<'_>,
        terms: &Terms,
        existing: Vec<&Name>,
        rolling: Option<Value>,
        members_change: bool,
    ) -> Result<Self, Vec<Problem>> {
        let Some((size, data)) = terms.settle(group, existing.len()) else {
            return Ok(Self::sample(group));
        };
        check_room(group, terms.max, size)?;
        let first_free =
            existing.iter().filter_map(|name| number(name)).max().map_or(0, |it| it + 1);
        let mut unused = (first_free..).map(|number| Name::from(number.to_string()));

        // The expendable go first, and then the oldest.
        let expendable: HashSet<&Name> = group.expendable.iter().collect();
        let named = data[LEAVING].items().iter().filter_map(Value::as_str);
        let named: HashSet<&str> = named.collect();
        let (leaving, mut kept): (Vec<_>, Vec<_>) =
            existing.into_iter().partition(|name| named.contains(&***name));
        // A name is used again once its member is gone.
        let data = match leaving.is_empty() {
            true => data.without(LEAVING),
            false => data.with(LEAVING, Value::list(leaving.into_iter().cloned())),
        };
        kept.sort_by_key(|name| !expendable.contains(name));
        kept.drain(..kept.len().saturating_sub(size));
        // A replacement makes a member the youngest, which must not reorder the group's attributes.
        kept.sort_by_key(|name| (number(name), *name));
        let mut names: Vec<Name> = kept.iter().copied().cloned().collect();
        names.extend(unused.by_ref().take(size - kept.len()));

        let policy = Value::map([("rolling_update", rolling)]);
        let present = kept.iter().map(|name| &***name).collect();
        let rolled = Group { update_policy: &policy, ..*group };
        let schedule = batches::schedule(&rolled, members_change, &names, &present, unused);
        names.extend(schedule.temporary.iter().cloned());
        check_room(group, terms.max, names.len())?;
        Ok(Self { names, expansion: Expansion { data, ..schedule } })
    }

    /// One member, to be validated in place of those that are not known yet.
    pub(super) fn sample(group: &Group<'_>) -> Self {
        let data = group.data.clone();
        Self {
            names: vec!["0".into()],
            expansion: Expansion { is_sample: true, data, ..Expansion::default() },
        }
    }
}

/// Members that were adopted from Heat have names that are no numbers.
fn number(name: &str) -> Option<u64> {
    name.parse::<u32>().ok().map(u64::from)
}
