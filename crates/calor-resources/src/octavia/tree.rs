//! What goes along with a load balancer, or with one of its parts.

use std::time::Duration;

use calor_openstack::Collection;

use super::health_monitor::MONITORS;
use super::l7::RULES;
use super::pool_member::MEMBERS;
use super::{L7_POLICIES, LISTENERS, POOLS, STATUS};
use crate::rest::{Cascade, Children, Unowned, Via};

/// Octavia takes these along only when asked to, which calor does only if all are the stack's.
pub(super) const OF_BALANCER: Cascade = Cascade::of(
    &[parts(LISTENERS, "listeners", OF_LISTENER.children), parts(POOLS, "pools", OF_POOL.children)],
    Unowned::Blocks(Duration::ZERO),
);
pub(super) const OF_LISTENER: Cascade =
    Cascade::of(&[parts(L7_POLICIES, "l7policies", OF_POLICY.children)], Unowned::BLOCKS);
pub(super) const OF_POLICY: Cascade = Cascade::of(&[parts(RULES, "rules", &[])], Unowned::BLOCKS);
pub(super) const OF_POOL: Cascade = Cascade::of(
    &[parts(MEMBERS, "members", &[]), parts(MONITORS, "healthmonitor_id", &[])],
    Unowned::BLOCKS,
);

const fn parts(
    collection: Collection,
    field: &'static str,
    below: &'static [Children],
) -> Children {
    Children {
        below,
        is_exempt: |_, part| part[STATUS.field] == "DELETED",
        ..Children::new(collection, Via::Ids(field))
    }
}
