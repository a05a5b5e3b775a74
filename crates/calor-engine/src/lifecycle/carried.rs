//! Takes down what stands on a resource before that is replaced or rebuilt.
//!
//! The installations go first, and their records say so. Whatever happens next, the walk that wants
//! them makes them again.

use std::sync::Arc;

use super::converge::current;
use super::installations::{take_way, uninstall};
use crate::context::Context;
use crate::decide::{Decision, generations};
use crate::graph::end;
use crate::ground::has_moved;
use crate::site::{Leaf, Site};
use calor_core::{Effect, Failure, RecordId, ResourceRecord};
use calor_model::Value;

/// Whether the decision takes the ground from under what the leaf carries.
pub(crate) fn is_upheaval(context: &Context, leaf: &Leaf, decision: &Decision) -> bool {
    let is_rebuilt = decision.in_place.as_ref().is_some_and(|it| it.effect() == Effect::Rebuild);
    // One that exists only in its record is as good as another, unless the user says otherwise.
    let matters = |displaced: &Arc<ResourceRecord>| {
        starts_clean(context, leaf) || (displaced.is_ready() && !context.operation.is_rolling_back)
    };
    let is_displaced = decision.displaced().is_some_and(matters);
    leaf.site.upkeep.is_some() && (is_rebuilt || is_displaced)
}

/// Whether an upheaval leaves nothing of what was shared.
pub(crate) fn starts_clean(context: &Context, leaf: &Leaf) -> bool {
    let site = &leaf.site;
    !leaf.kind.is_local() || current(context, site).is_some_and(|it| has_moved(context, site, &it))
}

/// The present records of what the site carries, in the order in which they are made.
pub(crate) fn carried(context: &Context, site: &Site) -> Vec<Arc<ResourceRecord>> {
    let (ledger, names) = (context.ledger(), site.upkeep.iter().flat_map(|it| &it.carries));
    names.filter_map(|name| ledger.current(site.parent.recorded()?, name)).collect()
}

pub(super) async fn take_down(context: &Arc<Context>, leaf: &Leaf) -> Result<(), Failure> {
    let (carried, departures) = (carried(context, &leaf.site), &context.foresight.departures);
    let leaving: Vec<_> =
        carried.iter().filter_map(|it| Some((it.id, departures.of(it.id)?))).collect();
    let goals: Vec<_> = leaving.iter().map(|(_, departure)| end(departure.number)).collect();
    take_way(context, &goals).await?;
    // The plan may have been unsure of these.
    for (id, _) in leaving.into_iter().rev() {
        uninstall(context, id).await?;
    }
    if starts_clean(context, leaf) {
        let holders = generations(context, &leaf.site).into_iter().chain(carried);
        // What is in the cloud and stays keeps its own.
        let is_cleared = |it: &Arc<ResourceRecord>| {
            it.name == leaf.site.name || context.type_of(it).is_ok_and(|kind| kind.is_local())
        };
        holders.filter(is_cleared).for_each(|holder| share(context, holder.id, Value::NULL));
    }
    Ok(())
}

/// Gives a record what was shared with the one whose address it takes.
pub(super) fn hand_over(context: &Context, from: RecordId, to: RecordId) {
    context.record(from).inspect(|from| share(context, to, from.shared().clone()));
}

fn share(context: &Context, id: RecordId, shared: Value) {
    if context.record(id).is_some_and(|record| *record.shared() != shared) {
        context.change(id, |record| record.set_shared(shared));
    }
}
