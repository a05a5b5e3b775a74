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
use crate::site::{Leaf, Site};
use calor_core::{Effect, Failure, RecordId, ResourceRecord};
use calor_model::{Ground, Value};

/// The note of where a resource was last seen to stand.
const GROUND: &str = "ground";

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

/// A container that was only given another name, or made anew, is the same container.
pub(crate) fn has_moved(context: &Context, site: &Site, record: &ResourceRecord) -> bool {
    let (was, is) = (&record.data[GROUND], ground(context, site));
    let is_in_same =
        was["container"] == is["container"] || (!is["id"].is_null() && was["id"] == is["id"]);
    let is_on_same = was["host"] == is["host"] || was["host"].is_null() || is["host"].is_null();
    !(was.is_null() || is.is_null() || (is_in_same && is_on_same))
}

pub(super) fn note_ground(context: &Context, site: &Site, id: RecordId) {
    let ground = ground(context, site);
    if !ground.is_null() && context.record(id).is_some_and(|it| it.data[GROUND] != ground) {
        context.change(id, |record| record.data = record.data.with(GROUND, ground));
    }
}

fn ground(context: &Context, site: &Site) -> Value {
    let Some(Ground { container, host }) = site.upkeep.as_ref().and_then(|it| it.ground.as_ref())
    else {
        return Value::NULL;
    };
    let place = site.parent.recorded().zip(container.as_ref());
    let record = place.and_then(|(parent, name)| context.ledger().current(parent, name));
    let id = record.map(|record| record.id.0.to_string());
    Value::NULL.with("container", container.as_deref()).with("id", id).with("host", host.clone())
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
